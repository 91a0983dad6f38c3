"""Real HDFS and YARN: a name node, a data node, a resource manager and a node manager."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from xml.sax.saxutils import escape

from .processes import HOST, Running, answer_of, fetched, free_ports
from .submitting import JAVA_HOME, QUICK_JVM, Submitter, node_environment

_ADDRESSES = (
    "dfs.namenode.rpc-address",
    "dfs.namenode.http-address",
    "dfs.datanode.address",
    "dfs.datanode.http.address",
    "dfs.datanode.ipc.address",
    "yarn.resourcemanager.address",
    "yarn.resourcemanager.admin.address",
    "yarn.resourcemanager.resource-tracker.address",
    "yarn.resourcemanager.scheduler.address",
    "yarn.resourcemanager.webapp.address",
    "yarn.nodemanager.address",
    "yarn.nodemanager.localizer.address",
    "yarn.nodemanager.webapp.address",
)
_SCHEDULER = {
    "yarn.scheduler.capacity.root.queues": "default",
    "yarn.scheduler.capacity.root.default.capacity": 100,
    "yarn.scheduler.capacity.maximum-am-resource-percent": 1,
    # The default counts memory alone.
    "yarn.scheduler.capacity.resource-calculator": (
        "org.apache.hadoop.yarn.util.resource.DominantResourceCalculator"
    ),
}
_LOGGING = """\
log4j.rootLogger=INFO,console
log4j.appender.console=org.apache.log4j.ConsoleAppender
log4j.appender.console.layout=org.apache.log4j.SimpleLayout
"""


def _write_xml(path: Path, settings: Mapping[str, object]) -> None:
    entries = (
        f"<property><name>{key}</name><value>{escape(str(value))}</value></property>\n"
        for key, value in settings.items()
    )
    path.write_text(f"<configuration>\n{''.join(entries)}</configuration>\n")


class Hadoop(Submitter):
    def __init__(self, folder: Path, stack: ExitStack, gpus: list[str]) -> None:
        """The node offers `gpus`, which are made up."""
        ports = free_ports(len(_ADDRESSES))
        self._at = {name: f"{HOST}:{port}" for name, port in zip(_ADDRESSES, ports, strict=True)}
        self.url = f"hdfs://{self._at['dfs.namenode.rpc-address']}"
        self._conf = folder / "conf"
        self._configure(folder, gpus)
        settings = {
            "spark.executor.memoryOverhead": "2g",
            "spark.dynamicAllocation.maxExecutors": 2,
            "spark.yarn.am.extraJavaOptions": QUICK_JVM,
        }
        super().__init__(folder, stack, "yarn", settings, {"HADOOP_CONF_DIR": str(self._conf)})

        self._wait_for("format", "hdfs.server.namenode.NameNode", "-format")
        self._java("name-node", "hdfs.server.namenode.NameNode")
        manager = self._java("resource-manager", "yarn.server.resourcemanager.ResourceManager")
        data = self._java("data-node", "hdfs.server.datanode.DataNode")
        node = self._java(
            "node-manager", "yarn.server.nodemanager.NodeManager", CUDA_VISIBLE_DEVICES=",".join(gpus)
        )
        state = "dfs.namenode.http-address", "jmx?qry=Hadoop:service=NameNode,name=FSNamesystemState"
        data.wait_until(lambda: '"NumLiveDataNodes" : 1' in self._page(*state), "HDFS has its node")
        state = "yarn.resourcemanager.webapp.address", "jmx?qry=Hadoop:service=ResourceManager,name=Cluster*"
        manager.wait_until(lambda: "NumActiveNMs" in self._page(*state), "YARN is up")
        node.wait_until(lambda: '"NumActiveNMs" : 1' in self._page(*state), "YARN has its node")

    def _configure(self, folder: Path, gpus: list[str]) -> None:
        self._conf.mkdir()
        (self._conf / "log4j.properties").write_text(_LOGGING)
        storage = {key: value for key, value in self._at.items() if key.startswith("dfs")}
        storage |= {"dfs.replication": 1, "dfs.datanode.hostname": HOST}
        compute = {key: value for key, value in self._at.items() if key.startswith("yarn")}
        compute |= {
            "yarn.nodemanager.hostname": HOST,
            "yarn.nodemanager.log-dirs": folder / "containers",
            "yarn.nodemanager.resource.memory-mb": 16384,
            "yarn.nodemanager.resource.cpu-vcores": 8,
            "yarn.nodemanager.vmem-check-enabled": "false",
            "yarn.nodemanager.disk-health-checker.enable": "false",
            "yarn.nodemanager.env-whitelist": "JAVA_HOME,PATH,LANG,SPARK_LOCAL_IP,CUDA_VISIBLE_DEVICES",
        }
        files = {
            "core-site": {"fs.defaultFS": self.url, "hadoop.tmp.dir": folder / "data"},
            "hdfs-site": storage,
            "yarn-site": compute,
            "capacity-scheduler": _SCHEDULER,
            "resource-types": {"yarn.resource-types": "yarn.io/gpu"},
            "node-resources": {"yarn.nodemanager.resource-type.yarn.io/gpu": len(gpus)},
        }
        for name, settings in files.items():
            _write_xml(self._conf / f"{name}.xml", settings)

    def _java(self, name: str, main: str, *arguments: object, **environment: str) -> Running:
        command = [JAVA_HOME / "bin/java", *QUICK_JVM.split(), "-Xmx512m"]
        # Hadoop 3.3 was written for Java 11.
        command += ["--add-opens", "java.base/java.lang=ALL-UNNAMED"]
        command += ["-cp", f"{self._conf}:{fetched('hadoop')}/*", f"org.apache.hadoop.{main}", *arguments]
        folder = self.folder / name
        running = Running(command, self.folder / f"{name}.log", folder, node_environment() | environment)
        return self._stack.enter_context(running)

    def _wait_for(self, name: str, main: str, *arguments: object) -> None:
        running = self._java(name, main, *arguments)
        assert running.wait() == 0, running.log[-4000:]

    def _page(self, address: str, path: str) -> str:
        return (answer_of(f"http://{self._at[address]}/{path}") or b"").decode()

    def upload(self, folder: Path, name: str) -> str:
        self._wait_for("upload", "fs.FsShell", "-put", folder, f"/{name}")
        return f"{self.url}/{name}"

    def download(self, name: str, folder: Path) -> Path:
        self._wait_for("download", "fs.FsShell", "-get", f"/{name}", folder / name)
        return folder / name


@contextmanager
def hadoop_cluster(folder: Path, gpus: list[str]) -> Iterator[Hadoop]:
    with ExitStack() as stack:
        yield Hadoop(folder, stack, gpus)
