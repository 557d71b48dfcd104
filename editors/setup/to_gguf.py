"""Convert SmolLM2 (Llama layout, bf16 safetensors) to an f16 GGUF file.

conda-forge's llama.cpp ships no converter, and llama.cpp's own would pull in PyTorch.
"""

import argparse
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from numpy.typing import NDArray

Json = dict[str, Any]


def read_json(path: Path) -> Json:
    value: Json = json.loads(path.read_bytes())
    return value


def read_tensors(path: Path) -> Iterator[tuple[str, NDArray[np.uint16]]]:
    """Yield each tensor's name and its raw bf16 bits, mapped rather than loaded."""
    raw = np.memmap(path, mode="r")
    data_start = 8 + int.from_bytes(raw[:8].tobytes(), "little")
    header: Json = json.loads(raw[8:data_start].tobytes())
    header.pop("__metadata__", None)
    for name, entry in header.items():
        if entry["dtype"] != "BF16":
            raise ValueError(f"{name} is {entry['dtype']}, but only BF16 is supported")
        start, end = (data_start + offset for offset in entry["data_offsets"])
        yield name, raw[start:end].view("<u2").reshape(entry["shape"])


def stored_type(bits: NDArray[np.uint16]) -> np.dtype[Any]:
    """llama.cpp needs the one-dimensional norm weights in f32."""
    return np.dtype("<f4" if bits.ndim == 1 else "<f2")


def convert_tensor(name: str, bits: NDArray[np.uint16], config: Json) -> NDArray[Any]:
    # NumPy has no bf16, which is the upper half of an f32.
    values = (bits.astype("<u4") << 16).view("<f4")
    if name.endswith(("q_proj.weight", "k_proj.weight")):
        # A head's rotary pairs are stored as two halves; llama.cpp wants them interleaved.
        heads = config["num_attention_heads" if "q_proj" in name else "num_key_value_heads"]
        values = values.reshape(heads, 2, -1, bits.shape[1]).swapaxes(1, 2).reshape(bits.shape)
    return values.astype(stored_type(bits))


def add_architecture(writer: gguf.GGUFWriter, config: Json) -> None:
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_F16)
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_vocab_size(config["vocab_size"])
    writer.add_rope_freq_base(float(config["rope_theta"]))
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])


def add_tokenizer(writer: gguf.GGUFWriter, source: Path, config: Json) -> None:
    tokenizer = read_json(source / "tokenizer.json")
    ids: dict[str, int] = tokenizer["model"]["vocab"]
    tokens = sorted(ids, key=ids.__getitem__)
    special = {token["content"] for token in tokenizer["added_tokens"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(
        [gguf.TokenType.CONTROL if token in special else gguf.TokenType.NORMAL for token in tokens]
    )
    writer.add_token_merges(tokenizer["model"]["merges"])
    writer.add_add_bos_token(False)
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_chat_template(read_json(source / "tokenizer_config.json")["chat_template"])


def convert(source: Path, output: Path) -> None:
    config = read_json(source / "config.json")
    tensors = list(read_tensors(source / "model.safetensors"))
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])

    writer = gguf.GGUFWriter(output, "llama")
    add_architecture(writer, config)
    add_tokenizer(writer, source, config)
    # Declaring every tensor first lets them be written one by one, so only one is in memory.
    for name, bits in tensors:
        gguf_name = names.get_name(name, try_suffixes=(".weight",))
        if gguf_name is None:
            raise ValueError(f"{name} is not a tensor of the Llama layout")
        dtype = stored_type(bits)
        writer.add_tensor_info(gguf_name, bits.shape, dtype, bits.size * dtype.itemsize)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_ti_data_to_file()
    for name, bits in tensors:
        writer.write_tensor_data(convert_tensor(name, bits, config))
    writer.close()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path, help="the folder of the downloaded model")
    parser.add_argument("output", type=Path, help="the GGUF file to write")
    args = parser.parse_args()
    convert(args.source, args.output)


if __name__ == "__main__":
    main()
