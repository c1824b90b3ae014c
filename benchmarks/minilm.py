"""What a user would sort texts with instead: all-MiniLM-L6-v2 in eight bits, under ONNX Runtime, on one thread."""

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from tokenizers import Tokenizer

MODEL = "Xenova/all-MiniLM-L6-v2"
BATCH = 16  # texts of about one length


class Sorter:
    def __init__(self) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self.session = onnxruntime.InferenceSession(hf_hub_download(MODEL, "onnx/model_quantized.onnx"), options)
        self.tokenizer = Tokenizer.from_pretrained(MODEL)
        self.tokenizer.enable_padding()
        self.tokenizer.enable_truncation(256)
        self.labels: list[str] = []

    def encode(self, texts: list[str]) -> NDArray[np.float32]:
        order, sums = np.argsort(list(map(len, texts))), []
        for start in range(0, len(texts), BATCH):
            tokens = self.tokenizer.encode_batch([texts[at] for at in order[start : start + BATCH]])
            ids, mask = np.array([each.ids for each in tokens]), np.array([each.attention_mask for each in tokens])
            [states] = self.session.run(None, {"input_ids": ids, "attention_mask": mask, "token_type_ids": 0 * ids})
            sums.append((states * mask[..., None].astype(np.float32)).sum(1))
        vectors: NDArray[np.float32] = np.concatenate(sums)[order.argsort()]
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        return vectors

    def classify(self, texts: list[str], labels: list[str]) -> list[str]:
        """The labels are encoded once, as lexsem's are."""
        if labels != self.labels:
            self.labels, self.label_vectors = labels, self.encode(labels)
        return [labels[at] for at in (self.encode(texts) @ self.label_vectors.T).argmax(1)]
