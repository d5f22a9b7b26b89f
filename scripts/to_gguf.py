"""Converts SmolLM2's published weights, in the folder given, to the file that llama.cpp reads."""

import json
import sys
from pathlib import Path

import gguf
import ml_dtypes  # noqa: F401  Importing it teaches numpy bfloat16.
from safetensors.numpy import load_file

folder = Path(sys.argv[1])
config, tokenizer, chat = (
    json.loads((folder / f"{name}.json").read_text()) for name in ["config", "tokenizer", "tokenizer_config"]
)
heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
tokens = sorted(tokenizer["model"]["vocab"], key=tokenizer["model"]["vocab"].get)
special = {token["content"] for token in tokenizer["added_tokens"]}

out = gguf.GGUFWriter(folder / "model.gguf", "llama")
out.add_context_length(2048)
out.add_block_count(config["num_hidden_layers"])
out.add_embedding_length(config["hidden_size"])
out.add_feed_forward_length(config["intermediate_size"])
out.add_head_count(heads["q_proj"])
out.add_head_count_kv(heads["k_proj"])
out.add_rope_freq_base(config["rope_theta"])
out.add_layer_norm_rms_eps(config["rms_norm_eps"])
out.add_tokenizer_model("gpt2")
out.add_tokenizer_pre("smollm")
out.add_token_list(tokens)
out.add_token_types([gguf.TokenType.CONTROL if token in special else gguf.TokenType.NORMAL for token in tokens])
out.add_token_merges([merge if isinstance(merge, str) else " ".join(merge) for merge in tokenizer["model"]["merges"]])
out.add_bos_token_id(config["bos_token_id"])
out.add_eos_token_id(config["eos_token_id"])
out.add_add_bos_token(False)
out.add_chat_template(chat["chat_template"])

names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
for name, weights in load_file(folder / "model.safetensors").items():
    # llama.cpp rotates neighbouring pairs within a head, where these weights pair its two halves.
    if count := heads.get(name.split(".")[-2]):
        weights = weights.reshape(count, 2, -1, weights.shape[1]).swapaxes(1, 2).reshape(weights.shape)
    out.add_tensor(names.get_name(name, try_suffixes=[".weight"]), weights.astype("float32"))
out.write_header_to_file()
out.write_kv_data_to_file()
out.write_tensors_to_file()
out.close()
