"""All endpoints on an NVIDIA GPU: `bentoml build -f bentofile.gpu.yaml`."""

from services.image import create_base_image
from smallclass.serving.all_endpoints import AllEndpoints
from smallclass.serving.service import service

# The two runtimes write the same files, so the CPU build is uninstalled first. The extras
# bring the CUDA libraries, and the node then needs only the driver.
image = create_base_image().run(
    "uv pip uninstall onnxruntime && uv pip install --no-cache 'onnxruntime-gpu[cuda,cudnn]' sympy"
)


class OnGpu(AllEndpoints):
    """Marks answers, ranks example sentences, augments training rows and scores quiz logs."""


on_gpu = service(OnGpu, "smallclass-gpu", image)
