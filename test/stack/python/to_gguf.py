"""Downloads a BERT sentence model from Hugging Face, and writes it in the format that llama.cpp loads."""

import json
import sys

import gguf
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file

model, path, downloads = sys.argv[1:]


def download(name):
    return hf_hub_download(model, name, cache_dir=downloads)


def respelt(token):
    """WordPiece marks the pieces that continue a word, and llama.cpp those that begin one."""
    if token.startswith("[") and token.endswith("]"):
        return token
    return token[2:] if token.startswith("##") else "\u2581" + token


with open(download("config.json")) as file:
    config = json.load(file)
with open(download("vocab.txt"), encoding="utf-8") as file:
    tokens = file.read().rstrip("\n").split("\n")

writer = gguf.GGUFWriter(path, "bert")
writer.add_context_length(config["max_position_embeddings"])
writer.add_embedding_length(config["hidden_size"])
writer.add_feed_forward_length(config["intermediate_size"])
writer.add_block_count(config["num_hidden_layers"])
writer.add_head_count(config["num_attention_heads"])
writer.add_layer_norm_eps(config["layer_norm_eps"])
writer.add_causal_attention(False)
writer.add_pooling_type(gguf.PoolingType.MEAN)
writer.add_tokenizer_model("bert")
writer.add_token_list([respelt(token) for token in tokens])
writer.add_token_type_count(config["type_vocab_size"])
writer.add_pad_token_id(tokens.index("[PAD]"))
writer.add_unk_token_id(tokens.index("[UNK]"))
writer.add_bos_token_id(tokens.index("[CLS]"))
writer.add_sep_token_id(tokens.index("[SEP]"))
writer.add_mask_token_id(tokens.index("[MASK]"))

names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.BERT, config["num_hidden_layers"])
for name, tensor in load_file(download("model.safetensors")).items():
    if not name.startswith(("pooler.", "embeddings.position_ids")):
        writer.add_tensor(names.get_name(name, try_suffixes=(".weight", ".bias")), tensor)

writer.write_header_to_file()
writer.write_kv_data_to_file()
writer.write_tensors_to_file()
writer.close()
