"""Exports one model at the fastest precision that agrees with its reference.

Run as `python -m inference.export NAME TASK FOLDER`, so that torch stays out of the process that serves.
"""

import hashlib
import sys
from pathlib import Path
from typing import Any, cast, get_args

import numpy as np
import onnx
import torch
from numpy.typing import NDArray
from onnxruntime.quantization import QuantType, quantize_dynamic
from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer
from tokenizers import Tokenizer

from inference.exported import ExportedRunner
from inference.manifest import Manifest, Precision, Task
from inference.probes import disagreement, probes
from inference.reference import ReferenceRunner


class _Unpadded(torch.nn.Module):  # type: ignore[misc]
    """The whole model, pooling included, for one text with no padding."""

    def __init__(self, model: Any, output: str) -> None:
        super().__init__()
        self.model = model
        self.output = output
        self.takes_types = "token_type_ids" in model.tokenizer.model_input_names

    def forward(self, ids: Any, type_ids: Any) -> Any:
        features = {"input_ids": ids, "attention_mask": torch.ones_like(ids)}
        if self.takes_types:
            features["token_type_ids"] = type_ids
        return self.model(features)[self.output]


def export(name: str, task: Task, folder: Path) -> None:
    reference = ReferenceRunner(name, task)
    model = reference.model
    tokenizer = Tokenizer.from_str(getattr(model.tokenizer, "backend_tokenizer", model.tokenizer).to_str())
    # Tokenizers ship with both switched on, which would cut texts silently and miscount them.
    tokenizer.no_truncation()
    tokenizer.no_padding()
    tokenizer.save(str(folder / "tokenizer.json"))
    precision, refused = _fastest_faithful(reference, task, tokenizer, folder)
    prompts = model.prompts if task == "embed" else {}
    Manifest(
        fingerprint=_fingerprint(model),
        precision=precision,
        max_tokens=int(min(model.max_seq_length or 512, 512)),
        query_prefix=prompts.get("query") or "",
        passage_prefix=prompts.get("document") or prompts.get("passage") or "",
        labels=() if task == "embed" else [label.lower() for label in model.config.id2label.values()],
        refused=refused,
    ).write(folder)


def _fastest_faithful(
    reference: ReferenceRunner, task: Task, tokenizer: Tokenizer, folder: Path
) -> tuple[Precision, dict[str, str]]:
    inputs = probes(task)
    expected = reference(inputs)
    full = folder / "float32.onnx"

    def fault(precision: Precision) -> str | None:
        network = folder / f"{precision}.onnx"
        try:
            if not full.exists():
                _trace(reference.model, task, tokenizer, full)
            if precision == "int8":
                # Reduced range keeps the sums from saturating on processors without VNNI.
                quantize_dynamic(full, network, per_channel=True, reduce_range=True, weight_type=QuantType.QInt8)
            elif precision == "int8-blocks":
                _quantise_in_blocks(full, network)
            found: NDArray[np.float32] = ExportedRunner(network, tokenizer)(inputs)
            return disagreement(task, expected, found)
        except OSError:
            raise
        except Exception as error:  # Tracing runs the model's own code, which may raise anything.
            return f"cannot be exported: {error}"

    refused: dict[str, str] = {}
    precision: Precision
    for precision in get_args(Precision):
        if precision == "reference" or (reason := fault(precision)) is None:
            break
        refused[precision] = reason
    for network in folder.glob("*.onnx"):
        if network.stem == precision:
            _set_weights_apart(network)
        else:
            network.unlink()
    return precision, refused


def _set_weights_apart(network: Path) -> None:
    """ONNX Runtime then maps them. It loads many times as fast, and reads only the embeddings of the words it meets."""
    onnx.save(onnx.load(network), network, save_as_external_data=True, location="weights")
    (network.parent / "weights").chmod(network.stat().st_mode)


def _quantise_in_blocks(full: Path, target: Path) -> None:
    """Each block of activations gets its own scale, so that DeBERTa's few huge ones do not drown the rest."""
    network = onnx.load(full)
    # DeBERTa projects its table of positions, a constant that ONNX Runtime folds only if it is left alone.
    constant = [node.name for node in network.graph.node if "_proj_1/" in node.name]
    quantiser = MatMulNBitsQuantizer(
        network, bits=8, block_size=128, is_symmetric=True, accuracy_level=4, nodes_to_exclude=constant
    )
    quantiser.process()
    quantiser.model.save_model_to_file(str(target))


def _trace(model: Any, task: Task, tokenizer: Tokenizer, target: Path) -> None:
    if hasattr(model[0], "auto_model"):
        # The fused attention of torch traces to a graph with masks and NaN guards that nothing here needs.
        model[0].auto_model.set_attn_implementation("eager")
    ids = torch.tensor([tokenizer.encode("A short text to trace the model with.").ids])
    torch.onnx.export(
        _Unpadded(model, "sentence_embedding" if task == "embed" else "scores").eval(),
        (ids, torch.zeros_like(ids)),
        target,
        input_names=["ids", "type_ids"],
        dynamic_axes={"ids": {1: "tokens"}, "type_ids": {1: "tokens"}},
        opset_version=17,
        dynamo=False,
    )


def _fingerprint(model: Any) -> str:
    digest = hashlib.blake2b(repr(sorted(filter(None, model.prompts.values()))).encode(), digest_size=8)
    for weights in model.parameters():
        digest.update(weights.detach().contiguous().numpy())
    return digest.hexdigest()


if __name__ == "__main__":
    try:
        export(sys.argv[1], cast(Task, sys.argv[2]), Path(sys.argv[3]))
    except Exception as error:  # The parent shows the last line; libraries put the cause on their first.
        sys.exit(f"\n{str(error).strip().splitlines()[0] if str(error).strip() else repr(error)}")
