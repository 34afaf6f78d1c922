package dev.flushpoint.e2e.k3s;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Map;
import java.util.UUID;
import java.util.stream.Stream;
import org.testcontainers.containers.BindMode;
import org.testcontainers.containers.GenericContainer;
import org.testcontainers.containers.Network;
import org.testcontainers.containers.wait.strategy.Wait;
import org.testcontainers.images.builder.ImageFromDockerfile;
import org.testcontainers.k3s.K3sContainer;
import org.testcontainers.utility.DockerImageName;

/** Three k3s nodes with the lab's names, modes and sync period, for as long as a command runs. */
public final class K3sCluster {
    private static final String TOKEN = UUID.randomUUID().toString();
    private static final Duration TIMEOUT = Duration.ofMinutes(4);

    private K3sCluster() {}

    public static void main(String[] command) throws IOException, InterruptedException {
        Path state = Path.of(System.getenv("FLUSHPOINT_K3S"));
        DockerImageName image = DockerImageName.parse(new ImageFromDockerfile()
                        .withFileFromPath("Dockerfile", Path.of("e2e/k3s.Dockerfile"))
                        .get())
                .asCompatibleSubstituteFor("rancher/k3s");
        int code;
        try (Network network = Network.newNetwork();
                K3sContainer server = new K3sContainer(image);
                GenericContainer<?> iptables = agent(image);
                GenericContainer<?> nftables = agent(image)) {
            start(
                    server,
                    network,
                    state,
                    "control",
                    "iptables",
                    "server",
                    "--tls-san=" + server.getHost(),
                    "--tls-san=control",
                    "--disable=traefik,servicelb,metrics-server,local-storage");
            Files.writeString(state.resolve("kubeconfig"), server.getKubeConfigYaml());
            start(iptables, network, state, "worker-iptables", "iptables", "agent", "--server=https://control:6443");
            start(nftables, network, state, "worker-nftables", "nftables", "agent", "--server=https://control:6443");
            code = new ProcessBuilder(command).inheritIO().start().waitFor();
        }
        System.exit(code);
    }

    /** Set up as K3sContainer sets up a server. */
    private static GenericContainer<?> agent(DockerImageName image) {
        return new GenericContainer<>(image)
                .withPrivilegedMode(true)
                .withTmpFs(Map.of("/run", ""))
                .withCreateContainerCmdModifier(create -> create.getHostConfig().withCgroupnsMode("host"))
                .withFileSystemBind("/sys/fs/cgroup", "/sys/fs/cgroup", BindMode.READ_WRITE)
                .waitingFor(Wait.forSuccessfulCommand("curl --silent --fail http://127.0.0.1:10248/healthz"));
    }

    /** The nodes share the host's cgroup tree, in which each kubelet would remove the others' pod cgroups. */
    private static void start(
            GenericContainer<?> node, Network network, Path state, String name, String mode, String... role)
            throws IOException {
        node.withNetwork(network)
                .withNetworkAliases(name)
                .withEnv("K3S_TOKEN", TOKEN)
                .withStartupTimeout(TIMEOUT)
                .withTmpFs(Map.of("/run", "exec"))
                .withCommand(Stream.concat(
                                Stream.of(role),
                                Stream.of(
                                        "--node-name=" + name,
                                        "--kube-proxy-arg=proxy-mode=" + mode,
                                        "--kube-proxy-arg=iptables-sync-period=5s",
                                        "--kubelet-arg=cgroups-per-qos=false",
                                        "--kubelet-arg=enforce-node-allocatable="))
                        .toArray(String[]::new))
                .start();
        Files.writeString(state.resolve(name), node.getContainerId());
    }
}
