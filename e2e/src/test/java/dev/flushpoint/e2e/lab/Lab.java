package dev.flushpoint.e2e.lab;

import static java.util.Objects.requireNonNull;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.flushpoint.api.Names;
import dev.flushpoint.api.registry.Kinds;
import dev.flushpoint.api.run.NodeRun;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.client.Config;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientBuilder;
import io.fabric8.kubernetes.client.okhttp.OkHttpClientFactory;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.awaitility.core.ThrowingRunnable;

/**
 * The running lab, or the API server of {@code e2e/api}. The tests' JVM runs in the control plane's network namespace,
 * the hub.
 */
public final class Lab {
    public static final String IPTABLES = "worker-iptables";
    public static final String NFTABLES = "worker-nftables";
    /** Only on a lab that was started with --ipvs. */
    public static final String IPVS = "worker-ipvs";

    public static final List<String> WORKERS = List.of(IPTABLES, NFTABLES);
    public static final String NAMESPACE = "flushpoint";
    public static final String ECHO = "flushpoint-echo";

    /** Patterns for command lines. */
    public static final String AGENT = "^/opt/java/bin/java .*MaxRAMPercentage=40";

    public static final String OPERATOR = "^/opt/java/bin/java .*MaxRAMPercentage=60";
    public static final String SWITCH = "^/opt/java/bin/java .*journal.DeadMansSwitchMain";
    public static final String KUBE_PROXY = "^[^ ]*/kube-proxy ";

    private static final String SCRIPT = requireNonNull(
            System.getenv("FLUSHPOINT_LAB"),
            "These tests need the lab: run 'make test', or 'make lab-test' beside a running one");
    private static final String KUBECONFIG = System.getenv("KUBECONFIG");

    public static final Path REPO = Path.of(SCRIPT).getParent().getParent();
    public static final KubernetesClient API = new KubernetesClientBuilder()
            .withConfig(Config.fromKubeconfig(new File(KUBECONFIG)))
            .withHttpClientFactory(new OkHttpClientFactory())
            .build();

    private static boolean proxyReplaced;
    private static boolean proxyHasOtherOptions;

    private Lab() {}

    public static Command kubectl(String... words) {
        return kubectlWith("", words);
    }

    public static Command kubectlWith(String input, String... words) {
        return Command.run(join(List.of("kubectl", "--kubeconfig", KUBECONFIG), words), input);
    }

    /** Runs the plugin through kubectl. The inherited KUBECONFIG names the lab. */
    public static Command plugin(String input, String... words) {
        return Command.run(join(List.of("kubectl", "flushpoint"), words), input);
    }

    public static Command apply(String yaml) {
        return kubectlWith(yaml, "apply", "-f", "-");
    }

    /** Runs worker-nftables' kube-proxy with other options until the test ends. */
    public static void runProxy(String... options) {
        proxyReplaced = true;
        proxyHasOtherOptions = options.length > 0;
        lab(join(List.of("proxy", NFTABLES), options).toArray(String[]::new)).ok();
    }

    static boolean proxyReplaced() {
        return proxyReplaced;
    }

    /**
     * @param verified whether the node's rules were found intact, so that a kube-proxy with the usual options can stay
     */
    static void runUsualProxy(boolean verified) {
        if (proxyReplaced && (proxyHasOtherOptions || !verified)) {
            runProxy();
        }
        proxyReplaced = false;
    }

    /** Runs e2e/lab. */
    public static Command lab(String... words) {
        return Command.run(join(List.of(SCRIPT), words), "");
    }

    /** The command line that runs something on a node, among its processes and with its /run. */
    public static List<String> lineOn(String node, String... words) {
        return join(List.of(SCRIPT, "exec", node, "--"), words);
    }

    public static Command on(String node, String... words) {
        return Command.run(lineOn(node, words), "");
    }

    /** Starts one of the tests' own classes on a node. It can use only the JDK. */
    static Process startJava(String node, Class<?> main, String... arguments) throws IOException {
        String java = ProcessHandle.current().info().command().orElseThrow();
        List<String> line = lineOn(
                node,
                java,
                "-XX:TieredStopAtLevel=1",
                "-XX:-UsePerfData",
                "-cp",
                REPO.resolve("e2e/target/test-classes").toString(),
                main.getName());
        return new ProcessBuilder(join(line, arguments))
                .redirectErrorStream(true)
                .start();
    }

    public static Command shell(String node, String script) {
        return on(node, "bash", "-ec", script);
    }

    /** Signals the one process on a node whose command line matches. */
    public static void signal(String node, String signal, String pattern) {
        kill(node, signal, pid(node, pattern));
    }

    /**
     * The id of the one process on a node whose command line matches. A child that it is just starting has the same
     * command line for a moment, and does not count.
     */
    public static String pid(String node, String pattern) {
        Map<String, String> parents = on(node, "ps", "-eww", "-o", "pid=,ppid=,args=")
                .ok()
                .lines()
                .map(line -> line.strip().split(" +", 3))
                .filter(columns -> Pattern.compile(pattern).matcher(columns[2]).find())
                .collect(Collectors.toMap(columns -> columns[0], columns -> columns[1]));
        List<String> pids = parents.keySet().stream()
                .filter(pid -> !parents.containsKey(parents.get(pid)))
                .toList();
        assertThat(pids).as("processes on %s like %s", node, pattern).hasSize(1);
        return pids.getFirst();
    }

    public static void kill(String node, String signal, String pid) {
        on(node, "kill", "-" + signal, pid).ok();
    }

    /** Stops the API server meanwhile, so that its connections stay open and nothing answers. */
    public static <T> T whileApiIsStalled(Supplier<T> work) {
        String server = pid("hub", "^kube-apiserver ");
        kill("hub", "STOP", server);
        try {
            return work.get();
        } finally {
            kill("hub", "CONT", server);
        }
    }

    public static void signalAgent(String node, String signal) {
        signal(node, signal, AGENT);
    }

    public static void signalOperator(String node, String signal) {
        signal(node, signal, OPERATOR);
    }

    public static List<Pod> pods(String component) {
        return API.pods()
                .inNamespace(NAMESPACE)
                .withLabel("app.kubernetes.io/component", component)
                .list()
                .getItems();
    }

    public static Pod agent(String node) {
        return pods("agent").stream()
                .filter(pod -> node.equals(pod.getSpec().getNodeName()))
                .findFirst()
                .orElseThrow(() -> new AssertionError("no agent on " + node));
    }

    public static void deleteAgent(String node) {
        API.resource(agent(node)).delete();
    }

    /** Waits until each agent and operator answers that it is ready. A pod's own conditions lag behind a kill. */
    public static void awaitProduct() {
        eventually(() -> {
            assertThat(pods("agent")).hasSize(WORKERS.size() + 1);
            Stream.concat(pods("agent").stream(), pods("operator").stream()).forEach(pod -> {
                assertThat(pod.isMarkedForDeletion()).isFalse();
                get(pod, "/q/health/ready");
            });
        });
    }

    /** Fetches a path from the metrics port of an agent or the operator. */
    public static String get(Pod pod, String path) {
        assertThat(pod.getStatus().getPodIP()).isNotNull();
        return Command.run(
                        lineOn(
                                "control",
                                "curl",
                                "--silent",
                                "--fail",
                                "--max-time",
                                "5",
                                "http://" + metricsAddress(pod) + path),
                        "")
                .ok();
    }

    static String metricsAddress(Pod pod) {
        return inUrl(pod.getStatus().getPodIP()) + ":"
                + pod.getSpec().getContainers().getFirst().getPorts().getFirst().getContainerPort();
    }

    static String inUrl(String ip) {
        return ip.contains(":") ? "[" + ip + "]" : ip;
    }

    public static Command helm(String... words) {
        return Command.run(join(List.of("helm", "--kubeconfig", KUBECONFIG, "--namespace", NAMESPACE), words), "");
    }

    /** Uninstalls the chart, and waits until its pods are gone. */
    public static void uninstall() {
        helm("uninstall", "flushpoint", "--wait", "--timeout=4m").ok();
        eventually(() ->
                assertThat(API.pods().inNamespace(NAMESPACE).list().getItems()).isEmpty());
    }

    /** Installs or upgrades a checkout's chart, opts the workers in, and waits for the new pods. */
    public static void install(Path checkout, String... flags) {
        List<String> words = List.of(
                "upgrade", "--install", "flushpoint", checkout.resolve("helm").toString(), "--wait", "--timeout=4m");
        helm(join(words, flags).toArray(String[]::new)).ok();
        kubectl("label", "nodes", "--overwrite", IPTABLES, NFTABLES, Names.ALLOW_FAULTS + "=true")
                .ok();
        List.of("daemonset/flushpoint-agent", "deployment/flushpoint-operator").forEach(Lab::awaitRollout);
        awaitProduct();
    }

    /** Writes the release's values to a file in that folder, and returns the flag that gives them to Helm again. */
    public static String saveValues(Path folder) throws IOException {
        return "--values="
                + Files.writeString(
                        folder.resolve("values.yaml"),
                        helm("get", "values", "flushpoint", "-o", "yaml").ok());
    }

    /** Changes chart values, each given as {@code name=value}, and waits for the new pods. */
    public static void upgrade(String... values) {
        helm(
                        "upgrade",
                        "flushpoint",
                        REPO.resolve("helm").toString(),
                        "--reuse-values",
                        "--force-conflicts",
                        "--set",
                        String.join(",", values))
                .ok();
        awaitRollout("daemonset/flushpoint-agent");
        awaitRollout("deployment/flushpoint-operator");
        awaitProduct();
    }

    public static void awaitRollout(String workload) {
        awaitRollout(NAMESPACE, workload);
    }

    public static void awaitRollout(String namespace, String workload) {
        kubectl("-n", namespace, "rollout", "status", workload, "--timeout=120s")
                .ok();
    }

    /** Deletes every experiment and NodeRun, and waits until their finalizers are gone. */
    public static void deleteExperiments() {
        String kinds = Stream.concat(Kinds.EXPERIMENTS.stream(), Stream.of(NodeRun.class))
                .map(HasMetadata::getPlural)
                .collect(Collectors.joining(","));
        kubectl("delete", kinds, "--all", "--timeout=90s").ok();
    }

    public static void sleep(Duration time) {
        await().pollDelay(time).atMost(time.plusSeconds(10)).until(() -> true);
    }

    /** Waits for something that the cluster does in its own time. */
    public static void eventually(ThrowingRunnable assertion) {
        await().pollInSameThread()
                .pollDelay(Duration.ZERO)
                .pollInterval(Duration.ofMillis(200))
                .atMost(Duration.ofSeconds(90))
                .untilAsserted(assertion);
    }

    private static List<String> join(List<String> start, String... more) {
        return Stream.concat(start.stream(), Stream.of(more)).toList();
    }
}
