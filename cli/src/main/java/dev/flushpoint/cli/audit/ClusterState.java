package dev.flushpoint.cli.audit;

import dev.flushpoint.api.Names;
import dev.flushpoint.api.ProxyInfo;
import dev.flushpoint.api.diagnosis.DiagnosisStatus;
import dev.flushpoint.api.node.DataplaneStatus;
import dev.flushpoint.api.node.NodeDataplane;
import dev.flushpoint.cli.base.NodeDataplanes;
import dev.flushpoint.cli.base.Reads;
import dev.flushpoint.cli.base.Workloads;
import dev.flushpoint.diagnosis.input.DiagnosisInput;
import dev.flushpoint.diagnosis.run.ServiceSurvey;
import dev.flushpoint.results.Install;
import dev.flushpoint.results.healing.ProxyVersion;
import io.fabric8.kubernetes.api.model.Container;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What an audit reads.
 *
 * @param install empty if Flushpoint's agents are not installed
 * @param findings by Service
 * @param unread what the user may not read
 */
public record ClusterState(
        List<NodeState> nodes,
        Optional<Install> install,
        Map<String, List<DiagnosisStatus.Found>> findings,
        int endpoints,
        List<String> unread,
        Instant now) {
    private static final Pattern MODE = Pattern.compile("(?m)(?:--proxy-mode[= ]|^mode: *\"?)(iptables|nftables|ipvs)");

    /**
     * One node.
     *
     * @param proxy from its agent, or else as its kube-proxy's pod suggests
     * @param status empty if no agent reports
     */
    public record NodeState(
            String name, boolean optedIn, @Nullable ProxyInfo proxy, DataplaneStatus status) {}

    /** @param namespace whose Services are read; null for all */
    public static ClusterState read(KubernetesClient client, @Nullable String namespace) {
        List<String> unread = new ArrayList<>();
        Instant now = Instant.now();
        Map<String, DataplaneStatus> reported = !NodeDataplanes.installed(client)
                ? Map.of()
                : optional(
                                "the NodeDataplanes",
                                unread,
                                () -> client.resources(NodeDataplane.class)
                                        .list()
                                        .getItems())
                        .orElse(List.of())
                        .stream()
                        .collect(Collectors.toMap(
                                DiagnosisInput::nameOf, node -> node.getStatus().asOf(now)));
        List<Node> nodes = optional(
                        "the Nodes",
                        unread,
                        () -> client.nodes()
                                .withLabelNotIn("kubernetes.io/os", "windows")
                                .list()
                                .getItems())
                .orElse(List.of());
        Map<String, ProxyInfo> guessed = nodes.stream()
                        .allMatch(node -> reported.getOrDefault(DiagnosisInput.nameOf(node), DataplaneStatus.EMPTY)
                                        .proxy()
                                != null)
                ? Map.of()
                : optional("kube-proxy's pods", unread, () -> proxies(client, nodes))
                        .orElse(Map.of());
        List<NodeState> states = nodes.stream()
                .map(node -> {
                    String name = DiagnosisInput.nameOf(node);
                    DataplaneStatus status = reported.getOrDefault(name, DataplaneStatus.EMPTY);
                    return new NodeState(
                            name,
                            Names.allowsFaults(node),
                            status.proxy() == null ? guessed.get(name) : status.proxy(),
                            status);
                })
                .toList();
        Optional<Install> install = Reads.ifAllowed(() -> Workloads.daemonSet(client, "agent")
                        .map(set -> set.getMetadata().getNamespace()))
                .orElseGet(() -> Optional.of(Install.UNKNOWN.namespace()).filter(_ -> !reported.isEmpty()))
                .map(own -> new Install(own, reported.isEmpty() ? null : false));
        Optional<ServiceSurvey> survey = optional(
                namespace == null ? "every namespace's pods and Services: name one with -n" : "the pods and Services",
                unread,
                () -> new ServiceSurvey(client, namespace));
        return new ClusterState(
                states,
                install,
                survey.<Map<String, List<DiagnosisStatus.Found>>>map(ServiceSurvey::findings)
                        .orElse(Map.of()),
                survey.map(ServiceSurvey::endpoints).orElse(0),
                unread,
                now);
    }

    private static <T> Optional<T> optional(String what, List<String> unread, Supplier<T> request) {
        Optional<T> answer = Reads.ifAllowed(request);
        if (answer.isEmpty()) {
            unread.add(what);
        }
        return answer;
    }

    /** By node, from the image's tag or else kubelet's version, and from the pod's flags or the usual ConfigMaps. */
    private static Map<String, ProxyInfo> proxies(KubernetesClient client, List<Node> nodes) {
        Map<String, String> kubelets = nodes.stream()
                .filter(node -> node.getStatus().getNodeInfo() != null)
                .collect(Collectors.toMap(
                        DiagnosisInput::nameOf,
                        node -> node.getStatus().getNodeInfo().getKubeletVersion()));
        String config = Stream.of("kube-proxy", "kube-proxy-config")
                .flatMap(name ->
                        Optional.ofNullable(client.configMaps()
                                        .inNamespace("kube-system")
                                        .withName(name)
                                        .get())
                                .stream())
                .flatMap(map -> map.getData().values().stream())
                .collect(Collectors.joining("\n"));
        Map<String, ProxyInfo> found = new HashMap<>();
        Stream.of("k8s-app", "component")
                .flatMap(label ->
                        client
                                .pods()
                                .inNamespace("kube-system")
                                .withLabel(label, "kube-proxy")
                                .list()
                                .getItems()
                                .stream())
                .filter(pod -> pod.getSpec().getNodeName() != null)
                .forEach(pod -> {
                    Container container = pod.getSpec().getContainers().getFirst();
                    Matcher mode = MODE.matcher(String.join(" ", container.getCommand()) + " "
                            + String.join(" ", container.getArgs()) + "\n" + config);
                    String version = ProxyVersion.parse(
                                    container.getImage().replaceFirst("@.*", "").replaceFirst(".*:", ""))
                            .or(() -> ProxyVersion.parse(
                                    kubelets.getOrDefault(pod.getSpec().getNodeName(), "")))
                            .map(ProxyVersion::toString)
                            .orElse(null);
                    found.put(
                            pod.getSpec().getNodeName(),
                            new ProxyInfo(
                                    ProxyInfo.Mode.valueOf(mode.find() ? mode.group(1) : "iptables"),
                                    null,
                                    version,
                                    null,
                                    ProxyInfo.Source.unknown));
                });
        return found;
    }
}
