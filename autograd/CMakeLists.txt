weir_layer(autograd USES weir::kernels)
