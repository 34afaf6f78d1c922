package dev.flushpoint.diagnosis.input;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.flushpoint.api.Names;
import dev.flushpoint.api.diagnosis.PacketSpec;
import dev.flushpoint.diagnosis.request.Target;
import io.fabric8.kubernetes.api.model.Container;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.client.readiness.Readiness;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** Tells what is special about a pod that probes may be sent from. */
public final class Clients {
    /** By the name of its container. */
    private static final Map<String, String> SIDECARS = Map.of(
            "istio-proxy", "Istio",
            "linkerd-proxy", "Linkerd",
            "kuma-sidecar", "Kuma",
            "consul-dataplane", "Consul",
            "envoy-sidecar", "Consul");

    /** Istio's CNI sets this on a pod whose connections go through the node's ztunnel. */
    private static final String AMBIENT = "ambient.istio.io/redirection";

    private Clients() {}

    /** Whether probes from the pod show what an ordinary application would see. */
    public static boolean plain(Pod pod) {
        return canSend(pod) && !hostNetwork(pod) && sidecar(pod).isEmpty() && asksClusterDns(pod);
    }

    private static boolean canSend(Pod pod) {
        return runs(pod) && !pod.isMarkedForDeletion() && !sandboxed(pod);
    }

    static boolean runs(Pod pod) {
        return container(pod).isPresent() && !pod.getStatus().getPodIPs().isEmpty();
    }

    public static PacketSpec.Client spec(Pod pod, DiagnosisInput input) {
        Request request = input.request();
        boolean near = input.namespace().equals(pod.getMetadata().getNamespace());
        String query = request.target().form() == Target.Form.Name
                ? request.target().host()
                : near ? input.name() : input.name() + "." + input.namespace();
        // An ExternalName leads out of the cluster, so it is followed only for a pod that was asked about.
        boolean looksUp = request.looksUpAName() && (input.clients().asked() || !input.external());
        return new PacketSpec.Client(
                DiagnosisInput.qualifiedNameOf(pod),
                container(pod).orElseThrow(),
                DiagnosisInput.ips(pod).toList(),
                looksUp ? query : null,
                looksUp && request.way().entersFromOutside(),
                udpEchoes(input));
    }

    /**
     * Whether the pod belongs to a workload, such as {@code deployment/web}. A ReplicaSet's name shows its
     * Deployment's.
     */
    public static boolean belongsTo(Pod pod, String workload) {
        String suffix = "-" + pod.getMetadata().getLabels().get("pod-template-hash");
        return pod.getMetadata().getOwnerReferences().stream()
                .map(owner -> owner.getKind().toLowerCase(Locale.ROOT) + "/" + owner.getName())
                .anyMatch(owner -> owner.equals(workload)
                        || (workload.startsWith("deployment/")
                                && owner.equals(workload.replaceFirst("deployment", "replicaset") + suffix)));
    }

    /** One pod on each node that probes can be sent from, Ready ones first. */
    public static List<Pod> onePerNode(List<Pod> pods, int most) {
        Map<String, Pod> byNode = new LinkedHashMap<>();
        pods.stream()
                .filter(Clients::canSend)
                .sorted(Comparator.comparing((Pod pod) -> !Readiness.isPodReady(pod))
                        .thenComparing(DiagnosisInput::nameOf))
                .forEach(pod -> byNode.putIfAbsent(pod.getSpec().getNodeName(), pod));
        return byNode.values().stream().limit(most).toList();
    }

    public static boolean udpEchoes(DiagnosisInput input) {
        return requireNonNull(input.found()).getMetadata().getLabels().containsKey(Names.ECHO);
    }

    /** The id of a running container, and not a sidecar's if possible, since a mesh exempts the sidecar's own user. */
    private static Optional<String> container(Pod pod) {
        return Stream.concat(
                        pod.getStatus().getContainerStatuses().stream(),
                        pod.getStatus().getInitContainerStatuses().stream())
                .filter(container -> container.getState().getRunning() != null)
                .min(Comparator.comparing(container -> SIDECARS.containsKey(container.getName())))
                .map(container -> container.getContainerID().replaceFirst(".*//", ""));
    }

    /** The mesh proxy that takes the pod's connections, such as {@code the Istio sidecar istio-proxy}. */
    public static Optional<String> sidecar(Pod pod) {
        return Stream.concat(pod.getSpec().getContainers().stream(), pod.getSpec().getInitContainers().stream())
                .map(Container::getName)
                .filter(SIDECARS::containsKey)
                .map(name -> "the %s sidecar %s".formatted(SIDECARS.get(name), name))
                .findFirst()
                .or(() -> Optional.of("Istio's ambient proxy ztunnel")
                        .filter(_ -> "enabled"
                                .equals(pod.getMetadata().getAnnotations().get(AMBIENT))));
    }

    public static boolean hostNetwork(Pod pod) {
        return Boolean.TRUE.equals(pod.getSpec().getHostNetwork());
    }

    /**
     * Whether the pod's sockets are in a virtual machine or in gVisor, and not in its network namespace. The reader has
     * put its RuntimeClass's handler in place of the class's name.
     */
    public static boolean sandboxed(Pod pod) {
        return requireNonNullElse(pod.getSpec().getRuntimeClassName(), "")
                .matches(".*(kata|gvisor|runsc|firecracker).*");
    }

    /** Like {@link #usesClusterDns}, and also false if the pod's dnsConfig alone names its servers. */
    public static boolean asksClusterDns(Pod pod) {
        return usesClusterDns(pod) && !"None".equals(pod.getSpec().getDnsPolicy());
    }

    /** False if the pod's dnsPolicy gives it the node's resolv.conf. */
    public static boolean usesClusterDns(Pod pod) {
        String policy = requireNonNullElse(pod.getSpec().getDnsPolicy(), "ClusterFirst");
        return !policy.equals("Default") && !(hostNetwork(pod) && policy.equals("ClusterFirst"));
    }
}
