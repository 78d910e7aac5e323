"""The classic baselines, on scikit-learn, which is slow to import and so waits until one of them is used."""
