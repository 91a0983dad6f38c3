# An image for Spark on Kubernetes. From the top of the checkout:
#
#   docker build --file deploy/Dockerfile --tag fairtrack .
#   docker build --file deploy/Dockerfile --tag fairtrack:gpu --build-arg ALSO='tensorflow[and-cuda]' .

# Spark's own image has Python 3.10, which is too old, so only Spark and its entry point are taken from it.
FROM apache/spark:3.5.10-scala2.12-java17-ubuntu AS spark

# Pods share no disk, so the image can read s3a://. The version must be that of Spark's own Hadoop jars.
FROM maven:3-eclipse-temurin-17 AS s3a
RUN for jar in org.apache.hadoop:hadoop-aws:3.3.4 com.amazonaws:aws-java-sdk-bundle:1.12.262; do \
        mvn --quiet --batch-mode dependency:copy -Dartifact=$jar -DoutputDirectory=/s3a || exit; \
    done

FROM python:3.11-slim-bookworm
# The entry point needs tini, JAVA_HOME, and nss_wrapper where a cluster assigns a user id of its own.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends libnss-wrapper openjdk-17-jre-headless procps tini \
    && rm -rf /var/lib/apt/lists/* \
    && ln -s /usr/lib/jvm/java-17-openjdk-* /opt/java \
    && useradd --uid 185 --gid 0 --no-create-home --home-dir /opt/spark/work-dir spark
ENV JAVA_HOME=/opt/java SPARK_HOME=/opt/spark HOME=/opt/spark/work-dir
COPY --from=spark /opt/spark /opt/spark
COPY --from=spark /opt/entrypoint.sh /opt/decom.sh /opt/
COPY --from=s3a /s3a /opt/spark/jars
RUN chown 185:0 /opt/spark/work-dir && chmod 775 /opt/spark/work-dir

# PySpark is not installed: spark-submit puts Spark's own on the path.
ARG EXTRAS=networks
ARG ALSO=
COPY pyproject.toml setup.py constraints.txt README.md /tmp/source/
COPY lib /tmp/source/lib
COPY schemas /tmp/source/schemas
RUN pip install --no-cache-dir --constraint /tmp/source/constraints.txt "/tmp/source${EXTRAS:+[$EXTRAS]}" $ALSO \
    && rm -rf /tmp/source
COPY jobs /opt/fairtrack/jobs
COPY deploy/find-gpus.sh /opt/fairtrack/

WORKDIR /opt/spark/work-dir
USER 185
ENTRYPOINT ["/opt/entrypoint.sh"]
