"""What the peers use of PyTorch Geometric."""

import torch

# Importing PyG 2.8 calls torch.jit.script, which PyTorch 2.16 lacks, on two classes that are not used here.
if not hasattr(torch.jit, "script"):
    torch.jit.script = lambda definition: definition

from torch_geometric.nn import GATConv, GCNConv, GINConv, SAGEConv, dense_diff_pool
from torch_geometric.utils import scatter

__all__ = ["GATConv", "GCNConv", "GINConv", "SAGEConv", "dense_diff_pool", "scatter"]
