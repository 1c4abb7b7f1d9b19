from .prompts import few_shot as few_shot
from .tuning import tune as tune
