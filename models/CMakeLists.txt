weir_layer(models USES weir::autograd weir::io PRIVATE fmt::fmt nlohmann_json::nlohmann_json)
