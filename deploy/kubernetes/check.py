"""Checks the output of `kustomize build` with no cluster: check.py FILE."""

import re
import sys
from importlib import import_module
from pathlib import Path
from typing import Any

# These modules exist only in the environment that deploy/check makes.
# A plain import would fail mypy, which runs in another.
kubernetes_validate = import_module("kubernetes_validate")
yaml = import_module("yaml")

KUBERNETES = "1.34"
# The keys are listed here because KEDA's schema is available only where KEDA is installed,
# and accepts any key in a trigger's metadata.
SCALER_KEYS = {"natsServerMonitoringEndpoint", "account", "stream", "consumer", "lagThreshold"}
SPEC_KEYS = {"scaleTargetRef", "minReplicaCount", "maxReplicaCount", "triggers"}

MIB = 1 << 20
# The crash records and the batches' records.
# TestQueueReservesWhatTheManualSays holds a real worker to this.
SMALL_STREAMS_BYTES = 3 * MIB
# How many queues docs/deploying.md says that the volume holds.
PROMISED_QUEUES = 5
# JetStream takes three quarters of what is free, and a new file system keeps up to 7% for itself.
USABLE_FRACTION = 0.75 * 0.93


def environment(worker: Any) -> dict[str, str]:
    container = worker["spec"]["template"]["spec"]["containers"][0]
    return {entry["name"]: entry.get("value", "") for entry in container["env"]}


def parse_size(text: str) -> int:
    """Reads a size as Kubernetes writes it, 40Gi, or as fftq does, 40GiB."""
    match = re.fullmatch(r"(\d+)(Mi|Gi)B?", text)
    assert match, f"give the size {text} in Mi or Gi"
    return int(match[1]) * {"Mi": MIB, "Gi": 1024 * MIB}[match[2]]


def check_volume(servers: Any, worker: Any) -> None:
    env = environment(worker)
    stream_bytes = parse_size(env.get("FFTQ_STREAM_BYTES", "256MiB"))
    blob_bytes = max(stream_bytes, parse_size(env["FFTQ_BLOB_BYTES"]))
    queue_bytes = 2 * stream_bytes + 2 * blob_bytes + SMALL_STREAMS_BYTES
    queues = max(PROMISED_QUEUES, len(env["FFTQ_QUEUE"].split(",")))
    volume = servers["spec"]["volumeClaimTemplates"][0]["spec"]["resources"]["requests"]["storage"]
    usable_bytes = int(parse_size(volume) * USABLE_FRACTION)
    assert queues * queue_bytes <= usable_bytes, (
        f"{queues} queues reserve {queues * queue_bytes // MIB} MiB, "
        f"and a volume of {volume} holds {usable_bytes // MIB} MiB"
    )


def check_scaling(spec: Any, worker: Any) -> None:
    pod = worker["spec"]["template"]["spec"]
    env = environment(worker)
    drain = int(env["FFTQ_DRAIN_TIMEOUT"].removesuffix("s"))
    assert pod["terminationGracePeriodSeconds"] > drain, "a worker would be killed while it drains"

    assert set(spec) == SPEC_KEYS, f"the ScaledObject must have {SPEC_KEYS}"
    assert spec["scaleTargetRef"] == {"name": worker["metadata"]["name"]}
    assert 1 <= spec["minReplicaCount"] <= spec["maxReplicaCount"]
    for trigger in spec["triggers"]:
        metadata = trigger["metadata"]
        assert set(trigger) == {"type", "name", "metadata"}
        assert trigger["type"] == "nats-jetstream"
        assert set(metadata) == SCALER_KEYS, f"a trigger must have {SCALER_KEYS}"
        assert all(isinstance(value, str) for value in metadata.values()), "KEDA takes only strings"
        assert metadata["consumer"] == "workers"
    watched = {trigger["metadata"]["stream"] for trigger in spec["triggers"]}
    served = {f"FFT_JOBS_{queue}" for queue in env["FFTQ_QUEUE"].split(",")}
    assert watched == served, f"KEDA watches {watched}, but the workers serve {served}"


def check_includes(files: dict[str, str]) -> None:
    for name, text in files.items():
        for line in text.splitlines():
            if (words := line.strip("{ }").split())[:1] == ["include"]:
                assert words[1] in files, f"{name} includes {words[1]}: add it to the kustomization"


def main() -> None:
    objects = list(yaml.safe_load_all(Path(sys.argv[1]).read_text()))
    for item in objects:
        if (item["apiVersion"], item["kind"]) != ("keda.sh/v1alpha1", "ScaledObject"):
            kubernetes_validate.validate(item, KUBERNETES, strict=True)
    by_kind = {item["kind"]: item for item in objects}
    check_scaling(by_kind["ScaledObject"]["spec"], by_kind["Deployment"])
    check_volume(by_kind["StatefulSet"], by_kind["Deployment"])
    check_includes(by_kind["ConfigMap"]["data"])
    print(f"{len(objects)} Kubernetes objects are valid")


if __name__ == "__main__":
    main()
