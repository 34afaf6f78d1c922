package dev.flushpoint.cli.audit;

import static dev.flushpoint.diagnosis.input.DiagnosisInput.nameOf;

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
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.KubernetesResourceList;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.dsl.Listable;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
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
        Map<String, DataplaneStatus> reported = new HashMap<>();
        if (NodeDataplanes.installed(client)) {
            for (NodeDataplane node : list("the NodeDataplanes", unread, client.resources(NodeDataplane.class))) {
                reported.put(nameOf(node), node.getStatus().asOf(now));
            }
        }
        List<Node> nodes = list("the Nodes", unread, client.nodes().withLabelNotIn("kubernetes.io/os", "windows"));
        Function<Node, DataplaneStatus> statusOf = node -> reported.getOrDefault(nameOf(node), DataplaneStatus.EMPTY);
        Map<String, ProxyInfo> guessed = nodes.stream().map(statusOf).allMatch(status -> status.proxy() != null)
                ? Map.of()
                : optional("kube-proxy's pods", unread, () -> proxies(client, nodes))
                        .orElse(Map.of());
        List<NodeState> states = new ArrayList<>();
        for (Node node : nodes) {
            DataplaneStatus status = statusOf.apply(node);
            ProxyInfo proxy = status.proxy() == null ? guessed.get(nameOf(node)) : status.proxy();
            states.add(new NodeState(nameOf(node), Names.allowsFaults(node), proxy, status));
        }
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

    private static <T extends HasMetadata> List<T> list(
            String what, List<String> unread, Listable<? extends KubernetesResourceList<T>> objects) {
        return optional(what, unread, () -> objects.list().getItems()).orElse(List.of());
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
        var configMaps = client.configMaps().inNamespace("kube-system");
        String config = Stream.of("kube-proxy", "kube-proxy-config")
                .flatMap(name -> Stream.ofNullable(configMaps.withName(name).get()))
                .flatMap(map -> map.getData().values().stream())
                .collect(Collectors.joining("\n"));
        var pods = client.pods().inNamespace("kube-system");
        Map<String, ProxyInfo> found = new HashMap<>();
        for (String label : List.of("k8s-app", "component")) {
            for (Pod pod : pods.withLabel(label, "kube-proxy").list().getItems()) {
                String node = pod.getSpec().getNodeName();
                if (node != null) {
                    found.put(
                            node,
                            guess(pod.getSpec().getContainers().getFirst(), config, kubelets.getOrDefault(node, "")));
                }
            }
        }
        return found;
    }

    private static ProxyInfo guess(Container proxy, String config, String kubeletVersion) {
        String flags = String.join(" ", proxy.getCommand()) + " " + String.join(" ", proxy.getArgs());
        Matcher stated = MODE.matcher(flags + "\n" + config);
        ProxyInfo.Mode mode = ProxyInfo.Mode.valueOf(stated.find() ? stated.group(1) : "iptables");
        String tag = proxy.getImage().replaceFirst("@.*", "").replaceFirst(".*:", "");
        String version = ProxyVersion.parse(tag)
                .or(() -> ProxyVersion.parse(kubeletVersion))
                .map(ProxyVersion::toString)
                .orElse(null);
        return new ProxyInfo(mode, null, version, null, ProxyInfo.Source.unknown);
    }
}
