"""Classify images with a small convolutional encoder and a tree of a few real digits."""

from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from torch import nn

from hedgerow.nn import DifferentiableBoundaryTreeClassifier

digits = load_digits()
images = digits.images[:, None] / 16  # (rows, channels, height, width)
X, X_test, y, y_test = train_test_split(images, digits.target, random_state=0)

encoder = nn.Sequential(
    nn.Conv2d(1, 16, 3, padding=1),
    nn.BatchNorm2d(16),
    nn.ReLU(),
    nn.Conv2d(16, 32, 3, stride=2, padding=1),
    nn.BatchNorm2d(32),
    nn.ReLU(),
    nn.Flatten(),
    nn.Linear(32 * 4 * 4, 16),
)
model = DifferentiableBoundaryTreeClassifier(encoder, epochs=10, random_state=0, verbose=True)
model.fit(X, y)
print(f"{len(model.estimators_[0])} nodes, test error {1 - model.score(X_test, y_test):.1%}")

# Every answer rests on one training image.
why = model.explain(X_test[:1])
(example,) = model.get_examples(why.ids[0])
print(f"This image is a {why.labels[0, 0]}, because it is like training image {why.ids[0, 0]}:")
for lines in zip(X_test[0, 0], example[0], strict=True):
    print("    ".join("".join(" .:*#"[round(4 * v)] * 2 for v in line) for line in lines))
