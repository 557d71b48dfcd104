const { formatPrice } = require("./format.js");

function receipt(order) {
  return order.items.map((item) => `${item.name}: ${formatPrice(item.cents, order.symbol)}`).join("\n");
}

module.exports = { receipt };
