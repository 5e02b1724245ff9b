"""python train.py tasks.jsonl: a few steps of GRPO, with the verdict as the reward."""

import os
import sys

os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
from datasets import Dataset
from trl import GRPOConfig, GRPOTrainer

from proofgauge import Reward, dataset_rows, load_tasks

rows = dataset_rows(load_tasks(sys.argv[1]), "trl", context_tokens=200)
settings = GRPOConfig(
    "runs/grpo",
    max_steps=3,
    num_generations=4,
    per_device_train_batch_size=4,
    max_completion_length=48,
    logging_steps=1,
    bf16=False,
    save_strategy="no",
    report_to="none",
)
model = "HuggingFaceTB/SmolLM2-135M-Instruct"
reward = Reward(timeout=20)  # Reward("path/to/project") for tasks from a Lake project
GRPOTrainer(model, reward, settings, Dataset.from_list(rows)).train()
