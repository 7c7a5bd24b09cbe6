# docker build -t portico .
# docker build -t portico:python --build-arg VARIANT=python .
# docker build -t portico:pull --build-arg VARIANT=pull .
ARG VARIANT=small

FROM python:3.12-slim-bookworm AS build
WORKDIR /src
COPY . .
RUN --mount=type=cache,target=/root/.cache \
    ./dev package --pgo --only=archive --compression=0 \
    && mkdir /opt/portico \
    && tar -xf dist/portico-*.tar.gz -C /opt/portico --strip-components=1

FROM debian:bookworm-slim AS small

FROM python:3.12-slim-bookworm AS python
RUN pip install --no-cache-dir 'numpy>=2,<3'

FROM python AS pull
COPY pyproject.toml /tmp/
RUN python -c 'import sys, tomllib; extras = tomllib.load(sys.stdin.buffer)["project"]["optional-dependencies"]; \
      print(*extras["hub"], *extras["s3"], sep="\n")' </tmp/pyproject.toml >/tmp/requirements.txt \
    && pip install --no-cache-dir --requirement /tmp/requirements.txt \
    && install -d -m 1777 /cache
ENV PORTICO_CACHE=/cache/portico HF_HOME=/cache/huggingface

FROM ${VARIANT}
COPY --from=build /opt/portico /opt/portico
COPY deploy/entrypoint.sh /usr/local/bin/portico-entrypoint
# Portico takes the flags of the server that it is called as. Manifests often give that server's full path.
RUN mkdir -p /models /ovms/bin /opt/tritonserver/bin \
    && for link in /usr/local/bin/portico /usr/local/bin/ovms /usr/local/bin/tritonserver \
         /usr/local/bin/fastdeployserver /ovms/bin/ovms /opt/tritonserver/bin/tritonserver \
         /opt/tritonserver/bin/fastdeployserver /usr/local/bin/ms_serving /usr/bin/tensorflow_model_server; do \
         ln -s /opt/portico/bin/portico "$link" || exit; \
       done

ENV PORTICO_HOST=0.0.0.0
# Any other user works too: Portico needs no home, and unless it pulls, no folder to write in.
USER 65532:65532
EXPOSE 8000
ENTRYPOINT ["portico-entrypoint"]
