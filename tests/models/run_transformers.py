"""Prints, as JSON, what Transformers makes of each case: `run_transformers.py MODEL CASES`.

A case is a text, a pair of texts, or the path of a picture.
"""

import json
import sys

import torch
import transformers
from PIL import Image


def main():
    name, cases = sys.argv[1], json.loads(sys.argv[2])
    if transformers.AutoConfig.from_pretrained(name).architectures[0].endswith("ForImageClassification"):
        model = transformers.AutoModelForImageClassification.from_pretrained(name)
        processor = transformers.AutoImageProcessor.from_pretrained(name)
        inputs = [processor(Image.open(path), return_tensors="pt") for path in cases]
    else:
        model = transformers.AutoModelForSequenceClassification.from_pretrained(name)
        tokenizer = transformers.AutoTokenizer.from_pretrained(name)
        inputs = [tokenizer([case], truncation=True, return_tensors="pt") for case in cases]
    with torch.no_grad():
        logits = torch.cat([model(**each).logits for each in inputs])
    best = [[model.config.id2label[row.argmax().item()], row.softmax(0).max().item()] for row in logits]
    print(json.dumps({"logits": logits.tolist(), "best": best}))


main()
