"""Train an encoder with BoundaryTreeLoss in a loop of your own, on scikit-learn's digits."""

import numpy as np
import torch
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

from hedgerow.nn import BoundaryTreeLoss, select_tree

EPOCHS = 20

torch.manual_seed(0)
device = "cuda" if torch.cuda.is_available() else "cpu"
pixels, digits = load_digits(return_X_y=True)
parts = train_test_split((pixels / 16).astype(np.float32), digits, random_state=0)
X, X_test, y, y_test = (torch.tensor(part, device=device) for part in parts)

encoder = torch.nn.Sequential(torch.nn.Linear(64, 128), torch.nn.ReLU(), torch.nn.Linear(128, 16))
optimizer = torch.optim.AdamW(encoder.to(device).parameters(), lr=5e-3)
loss_fn = BoundaryTreeLoss(label_smoothing=0.1)

for epoch in range(EPOCHS):
    # Choose a tree in the current embedding. The last epochs fit the encoder to one tree.
    if epoch < 0.8 * EPOCHS:
        sample = torch.randperm(len(X))[:1000]
        with torch.no_grad():
            tree = select_tree(encoder(X[sample]), y[sample])
        node_rows = sample[tree.ids.tolist()]

    for batch in torch.randperm(len(X)).split(128):
        # One pass encodes the queries and the nodes, so that gradients reach both.
        embedded = encoder(X[torch.cat([batch, node_rows])])
        loss = loss_fn(embedded[: len(batch)], y[batch], embedded[len(batch) :], tree)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()

with torch.no_grad():
    tree = tree.with_points(encoder(X[node_rows]).cpu().numpy())
    reached, _ = tree.query(encoder(X_test).cpu().numpy())
error = np.mean(tree.labels[reached] != y_test.cpu().numpy())
print(f"{len(tree)} nodes, test error {error:.1%}")
print("The nodes are training rows", node_rows.tolist())
