"""The objective of network.toml: a small neural network on scikit-learn's digits."""

import pickle

from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier

EPOCHS = 30

images, digits = load_digits(return_X_y=True)
train_images, val_images, train_digits, val_digits = train_test_split(
    images / 16, digits, random_state=0
)


def train(p, trial):
    model = MLPClassifier(
        (p.width,), alpha=p.alpha, learning_rate_init=p.lr, random_state=trial.repeat
    )
    for epoch in range(1, EPOCHS + 1):
        model.partial_fit(train_images, train_digits, classes=range(10))
        accuracy = model.score(val_images, val_digits)
        print(f"epoch {epoch}: accuracy {accuracy:.4f}")
        trial.report(epoch, accuracy=accuracy)  # raises if this training is hopeless
    (trial.dir / "model.pickle").write_bytes(pickle.dumps(model))
    return {"accuracy": accuracy}
