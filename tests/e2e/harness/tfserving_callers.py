"""Calls a server with the real clients, each of which needs an interpreter of its own. Prints JSON.

The first argument names a function here, and the others are passed to it.
"""

import asyncio
import json
import sys
from pathlib import Path

import numpy as np


def _lists(arrays):
    return {name: np.asarray(values).tolist() for name, values in arrays.items()}


def _floats(inputs):
    return {name: np.float32(rows) for name, rows in json.loads(inputs).items()}


def ovmsclient(protocol, address, inputs, picture):
    import ovmsclient

    client = getattr(ovmsclient, f"make_{protocol}_client")(address)
    try:
        unknown = client.predict(_floats(inputs), "other")
    except ovmsclient.ModelNotFoundError as error:
        unknown = str(error)
    return {
        "status": client.get_model_status("saved"),
        "metadata": client.get_model_metadata("saved"),
        "outputs": _lists(client.predict(_floats(inputs), "saved")),
        "pixels": client.predict({"x": Path(picture).read_bytes()}, "picture", model_version=1).tolist(),
        "unknown": unknown,
    }


def kserve_v1(url, instances):
    from kserve import InferenceRESTClient, RESTConfig

    async def ask():
        client = InferenceRESTClient(RESTConfig(protocol="v1"))
        answers = {
            "live": await client.is_server_live(url),
            "ready": await client.is_model_ready(url, "saved"),
            "reply": await client.infer(url, {"instances": json.loads(instances)}, "saved"),
        }
        await client.close()
        return answers

    return asyncio.run(ask())


def export(folder):
    """A Keras model with signatures of every kind, and what TensorFlow makes of one row with each."""
    import keras
    import tensorflow as tf

    def network(seed):
        keras.utils.set_random_seed(seed)
        return keras.Sequential([keras.Input([2]), keras.layers.Dense(3, activation="softmax")])

    first, second = network(1), network(2)
    rows = [tf.TensorSpec([None, 2], tf.float32, "x")]
    archive = keras.export.ExportArchive()
    archive.track(first)
    archive.track(second)
    archive.add_endpoint("serve", lambda x: {"y": first(x)}, rows)  # Keras repeats it as serving_default.
    archive.add_endpoint("other_weights", lambda x: {"y": second(x)}, rows)
    archive.add_endpoint("doubled", lambda x: {"y": first(2 * x)}, rows)
    archive.add_endpoint("unconvertible", lambda x: {"y": tf.linalg.eigvalsh(x[:, :, None] * x[:, None, :])}, rows)
    archive.write_out(folder, verbose=False)
    signatures = tf.saved_model.load(folder).signatures
    return {name: call(x=tf.constant([[1.0, -2.0]]))["y"].numpy().tolist() for name, call in signatures.items()}


def tensorflow_serving_api(address, base_path, *signatures):
    import grpc
    import tensorflow as tf
    from tensorflow_serving.apis import (
        get_model_metadata_pb2,
        get_model_status_pb2,
        model_management_pb2,
        model_service_pb2_grpc,
        predict_pb2,
        prediction_service_pb2_grpc,
    )

    channel = grpc.insecure_channel(address, [("grpc.enable_http_proxy", 0)])
    predictions = prediction_service_pb2_grpc.PredictionServiceStub(channel)
    models = model_service_pb2_grpc.ModelServiceStub(channel)

    def predict(x, **spec):
        request = predict_pb2.PredictRequest(model_spec=spec, inputs={"x": tf.make_tensor_proto(x)})
        return tf.make_ndarray(predictions.Predict(request).outputs["y"])

    # One element goes in its type's list, and more in tensor_content.
    echoed = []
    for path in sorted(Path(base_path).parent.glob("identity_*")):
        dtype = tf.as_dtype(path.name.removeprefix("identity_")).as_numpy_dtype
        samples = [[[b"a"]], [[b"\xff", b""]]] if path.name == "identity_string" else [[[1]], [[0, 100]]]
        arrays = [np.array(sample, dtype) for sample in samples]
        answers = [predict(x, name=path.name) for x in arrays]
        if all(x.dtype == y.dtype and np.array_equal(x, y) for x, y in zip(arrays, answers, strict=True)):
            echoed.append(path.name)

    model = {"name": "keras", "base_path": base_path, "model_version_policy": {"all": {}}, "version_labels": {"a": 1}}
    reload = model_management_pb2.ReloadConfigRequest(config={"model_config_list": {"config": [model]}})
    reloaded = models.HandleReloadConfigRequest(reload)
    status = models.GetModelStatus(get_model_status_pb2.GetModelStatusRequest(model_spec={"name": "keras"}))
    ask = get_model_metadata_pb2.GetModelMetadataRequest(model_spec={"name": "keras"}, metadata_field=["signature_def"])
    described = get_model_metadata_pb2.SignatureDefMap()
    predictions.GetModelMetadata(ask).metadata["signature_def"].Unpack(described)
    return {
        "echoed": echoed,
        "reloaded": reloaded.status.error_code,
        "states": [[version.version, version.state] for version in status.model_version_status],
        "shapes": {
            name: tf.TensorShape(signature.inputs["x"].tensor_shape).as_list()
            for name, signature in described.signature_def.items()
        },
        "answers": {
            name: predict([[1.0, -2.0]], name="keras", signature_name=name, version_label="a").tolist()
            for name in signatures
        },
    }


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](*sys.argv[2:])))
