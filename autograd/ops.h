#pragma once

// Every differentiable op. Each family has a header of its own.

#include "autograd/ops/attention.h"
#include "autograd/ops/diffpool.h"
#include "autograd/ops/elementwise.h"
#include "autograd/ops/flow_relation.h"
#include "autograd/ops/focal_loss.h"
#include "autograd/ops/gat.h"
#include "autograd/ops/info_nce.h"
#include "autograd/ops/lstm.h"
#include "autograd/ops/matmul.h"
#include "autograd/ops/normalize.h"
#include "autograd/ops/reduce.h"
#include "autograd/ops/segment.h"
#include "autograd/ops/slice.h"
#include "autograd/ops/sparsemax.h"
#include "autograd/ops/stem.h"
