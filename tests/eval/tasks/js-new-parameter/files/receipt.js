const { formatPrice } = require("./format.js");

function receipt(order) {
  return order.items.map((item) => `${item.name}: ${formatPrice(item.cents)}`).join("\n");
}

module.exports = { receipt };
