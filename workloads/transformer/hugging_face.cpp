// The families of models on Hugging Face each have their own names for the same sizes.
#include <fmt/format.h>

#include <algorithm>
#include <initializer_list>

#include "base/text.hpp"
#include "workloads/transformer/fields.hpp"
#include "workloads/transformer/model.hpp"

namespace collsim::workloads {
namespace {

using Keys = std::initializer_list<const char*>;
constexpr Keys hidden_keys{"hidden_size", "n_embd", "n_embed", "d_model"};

/// A model that also sees or hears keeps its language model's sizes apart.
Json language_model_of(const Json& config) {
  return config.contains("text_config") && config["text_config"].is_object() ? config["text_config"]
                                                                             : config;
}

/// The first of the keys that has a count above 0, or else 0.
int first_count(const Json& config, Keys keys) {
  for (const char* key : keys) {
    if (const int count = count_if_given(config, key, 0).value_or(0); count > 0) return count;
  }
  return 0;
}

int needed_count(const Json& config, Keys keys) {
  const int count = first_count(config, keys);
  if (count == 0) throw InputError("\"{}\" is missing; add it", *keys.begin());
  return count;
}

bool is_gated(const Json& config) {
  std::string words;
  for (const char* key : {"hidden_act", "hidden_activation", "activation_function", "model_type"}) {
    if (config.contains(key) && config[key].is_string())
      words += lower(config[key].get<std::string>());
  }
  return std::ranges::any_of(
      Keys{"silu", "swish", "swiglu", "geglu", "gemma", "llama", "mistral", "mixtral", "qwen",
           "deepseek"},
      [&](const char* word) { return words.find(word) != std::string::npos; });
}

void require_no_experts(const Json& config) {
  for (const auto& item : config.items()) {
    const bool names_experts =
        item.key().find("expert") != std::string::npos || item.key().starts_with("moe");
    if (names_experts &&
        (item.value().is_structured() || (item.value().is_number() && item.value() > 1)))
      throw InputError(
          "\"{}\" shows experts, but no key that is known counts them; write the \"model\" out",
          item.key());
  }
}

std::string family_of(const Json& config) {
  return lower(optional_text(config, "model_type", ""));
}

// A saved config leaves the key out if it is true. One that is typed may also for these families.
bool is_tied(const Json& config, const Json& own) {
  for (const Json* holder : {&own, &config}) {
    if (holder->contains("tie_word_embeddings"))
      return optional_bool(*holder, "tie_word_embeddings", true);
  }
  const std::string family = family_of(own);
  if (family.empty()) return !is_gated(own);
  return std::ranges::none_of(
      Keys{"llama", "mistral", "mixtral", "qwen", "deepseek", "phi", "olmo", "gpt_oss", "gpt_neox"},
      [&](const char* name) { return family.starts_with(name); });
}

void add_experts(const Json& config, Json& model) {
  const int experts = first_count(
      config, {"num_local_experts", "n_routed_experts", "num_experts", "moe_num_experts"});
  if (experts == 0) require_no_experts(config);
  if (experts <= 1) return;
  const int width = first_count(config, {"moe_intermediate_size", "intermediate_size"});
  const bool llama4 = config.contains("intermediate_size_mlp");  // which has one shared expert
  const double shared = llama4 ? 1
                               : first_count(config, {"n_shared_experts", "num_shared_experts",
                                                      "moe_num_shared_experts"});
  model["experts"] = experts;
  model["top_k"] =
      needed_count(config, {"num_experts_per_tok", "experts_per_token", "moe_topk", "moe_k"});
  if (width > 0) model["expert_ffn"] = width;
  model["shared_ffn"] = first_count(config, {"shared_expert_intermediate_size"}) + (shared * width);
  const int layers = model["layers"];
  const int period = first_count(
      config, {"interleave_moe_layer_step", "decoder_sparse_step", "moe_layer_interval"});
  model["dense_layers"] =
      period > 1 ? layers - (layers / period)
                 : first_count(config, {"first_k_dense_replace", "moe_layer_start_index"});
}

// DeepSeek's latent attention reaches its queries, keys and values through narrow projections.
void add_latent_attention(const Json& config, Json& model) {
  const double latent = first_count(config, {"kv_lora_rank"});
  if (latent == 0) return;
  const double hidden = model["hidden"];
  const double heads = model["heads"];
  const int plain = needed_count(config, {"qk_nope_head_dim"});
  const int rotary = first_count(config, {"qk_rope_head_dim"});
  const int value = needed_count(config, {"v_head_dim"});
  const double query_latent = first_count(config, {"q_lora_rank"});
  const double queries = heads * (plain + rotary);
  model["head_size"] = (plain + rotary + value) / 2;
  model["attention_weights"] =
      (query_latent > 0 ? query_latent * (hidden + queries) : hidden * queries) +
      (hidden * (latent + rotary)) + (latent * heads * (plain + value)) + (heads * value * hidden);
}

void add_window(const Json& config, Json& model) {
  const int window = first_count(config, {"sliding_window"});
  if (window == 0 || config.value("use_sliding_window", Json(true)) == false) return;
  model["window"] = window;
  const int layers = model["layers"];
  if (config.contains("layer_types")) {
    const Json& types = config["layer_types"];
    model["window_layers"] = std::count(types.begin(), types.end(), "sliding_attention");
    return;
  }
  // Every so many layers see the whole sequence.
  int period = first_count(config, {"sliding_window_pattern"});
  if (period == 0 && family_of(config).starts_with("gemma"))
    period = family_of(config) == "gemma2" ? 2 : 6;
  if (period > 0) model["window_layers"] = layers - (layers / period);
}

}  // namespace

bool is_hugging_face_config(const Json& document) {
  const Json own = language_model_of(document);
  return std::ranges::any_of(hidden_keys, [&](const char* key) { return own.contains(key); });
}

Json from_hugging_face(const Json& config, std::vector<std::string>& assumptions) {
  const Json own = language_model_of(config);
  for (const char* key : {"encoder_layers", "num_decoder_layers", "mamba_d_state", "ssm_cfg",
                          "hybrid_override_pattern", "linear_num_key_heads", "ffn_config"}) {
    if (own.contains(key) && own.value("model_type", Json()) != "mpt") {
      throw InputError(
          "\"{}\" shows layers that are not read from a config; write the \"model\" out", key);
    }
  }
  if (config.contains("text_config"))
    assumptions.emplace_back("only the language model of \"text_config\" is trained");
  Json model{
      {"layers", needed_count(own, {"num_hidden_layers", "n_layer", "n_layers", "num_layers"})},
      {"hidden", needed_count(own, hidden_keys)},
      {"heads", needed_count(own, {"num_attention_heads", "n_head", "n_heads"})},
      {"vocab", needed_count(own, {"vocab_size"})},
      {"gated", is_gated(own)}};
  const auto copy = [&](const char* key, Keys from) {
    if (const int count = first_count(own, from); count > 0) model[key] = count;
  };
  copy("kv_heads", {"num_key_value_heads", "num_kv_heads"});
  if (own.value("multi_query", Json()) == true &&
      own.value("new_decoder_architecture", Json()) != true)
    model["kv_heads"] = 1;
  copy("head_size", {"head_dim"});
  copy("ffn",
       {"intermediate_size_mlp", "intermediate_size", "n_inner", "ffn_dim", "ffn_hidden_size"});
  if (!model.contains("ffn")) {
    const double ratio = field_if(own, "expansion_ratio", [](const std::string& text) {
                           return parse_number(text, 0.01, 100);
                         }).value_or(4);
    model["ffn"] = static_cast<int>(ratio * model["hidden"].get<double>());
    assumptions.push_back(fmt::format("the MLP is {} times as wide as the model", ratio));
  }
  // The first Qwen counts both inputs of its gate.
  if (family_of(own) == "qwen")
    model.update({{"gated", true}, {"ffn", model["ffn"].get<int>() / 2}});
  if (model["gated"] == false)
    assumptions.emplace_back("the MLP has no gate, by the config's activation and family");
  model["tied"] = is_tied(config, own);
  add_experts(own, model);
  add_latent_attention(own, model);
  add_window(own, model);
  return model;
}

}  // namespace collsim::workloads
