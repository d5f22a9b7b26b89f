"""Real agent CLIs against a scripted model."""
