weir_layer(io USES weir::engine PRIVATE fmt::fmt ZLIB::ZLIB nlohmann_json::nlohmann_json tomlplusplus::tomlplusplus
  simdjson::simdjson utf8proc::utf8proc sentencepiece::sentencepiece)
