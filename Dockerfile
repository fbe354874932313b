# The web page and HTTP API. docs/server.md shows how to run it.
ARG PYTHON=3.14
FROM python:${PYTHON}-slim AS build
RUN python -m venv /opt/lesionlab
COPY pyproject.toml README.md LICENSE NOTICE /source/
COPY src /source/src
RUN /opt/lesionlab/bin/pip install --no-cache-dir /source

FROM python:${PYTHON}-slim
COPY --from=build /opt/lesionlab /opt/lesionlab
RUN useradd --create-home --uid 10001 lesionlab
USER 10001
WORKDIR /home/lesionlab
ENV PATH=/opt/lesionlab/bin:$PATH
EXPOSE 8000
HEALTHCHECK CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8000); c.request('GET', '/health'); assert c.getresponse().status == 200"]
ENTRYPOINT ["lesionlab", "serve", "--host", "0.0.0.0"]
