from .prompts import few_shot as few_shot
from .replies import generate_from_tokens as generate_from_tokens
from .tuning import tune as tune
