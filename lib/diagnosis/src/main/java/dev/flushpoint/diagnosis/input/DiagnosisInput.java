package dev.flushpoint.diagnosis.input;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.flushpoint.api.Family;
import dev.flushpoint.api.NodeChoice;
import dev.flushpoint.api.Text;
import dev.flushpoint.api.diagnosis.NodeInspectionStatus;
import dev.flushpoint.api.diagnosis.NodeInspectionStatus.Proxy;
import dev.flushpoint.api.diagnosis.PacketSpec;
import dev.flushpoint.api.diagnosis.PodProbe;
import dev.flushpoint.api.node.DataplaneStatus;
import dev.flushpoint.api.node.Incident;
import dev.flushpoint.diagnosis.request.Addresses;
import dev.flushpoint.diagnosis.route.RouteInput;
import io.fabric8.kubernetes.api.model.ContainerPort;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.IntOrString;
import io.fabric8.kubernetes.api.model.OwnerReference;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodIP;
import io.fabric8.kubernetes.api.model.Service;
import io.fabric8.kubernetes.api.model.ServicePort;
import io.fabric8.kubernetes.api.model.ServiceSpec;
import io.fabric8.kubernetes.api.model.discovery.v1.Endpoint;
import io.fabric8.kubernetes.api.model.discovery.v1.EndpointConditions;
import io.fabric8.kubernetes.api.model.discovery.v1.EndpointSlice;
import io.fabric8.kubernetes.api.model.networking.v1.NetworkPolicy;
import io.fabric8.kubernetes.api.model.policy.v1.PodDisruptionBudget;
import io.fabric8.kubernetes.client.readiness.Readiness;
import java.net.InetAddress;
import java.time.Instant;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Everything that the checks can see. Every namespaced object is from the diagnosis's own namespace, except in {@code
 * request}, {@code clients} and {@code routes}.
 *
 * @param found the Service with only the ports that are asked for, or null if none has that name
 * @param pods the namespace's pods, oldest first
 * @param events by pod name, the recent warning Events of the first few {@link #unready()} pods
 * @param answers by node, the results of the inspections that finished
 * @param dataplanes by node, the NodeDataplane status of each node that was asked
 * @param experiments by node, the experiment whose fault is in place there, as KIND/NAME
 */
public record DiagnosisInput(
        String namespace,
        String name,
        @Nullable Service found,
        List<String> serviceNames,
        List<Pod> pods,
        List<EndpointSlice> slices,
        Map<String, List<String>> events,
        List<PodDisruptionBudget> budgets,

        Request request,
        SortedMap<String, NodeInspectionStatus> answers,
        Map<String, DataplaneStatus> dataplanes,
        ClientInput clients,
        RouteInput routes,
        TraceInput trace,
        Map<String, String> experiments,
        Instant now) {

    public String qualifiedName() {
        return namespace + "/" + name;
    }

    /** The NetworkPolicies of the Service's namespace. */
    public List<NetworkPolicy> policies() {
        return requireNonNull(clients.namespaces().get(namespace)).policies();
    }

    /** The pods that are not Ready. Terminating pods count only when no pod is Ready. */
    public List<Pod> unready() {
        List<Pod> candidates = ready().isEmpty() ? selected() : staying();
        return candidates.stream()
                .filter(pod -> pod.isMarkedForDeletion() || !Readiness.isPodReady(pod))
                .toList();
    }

    public ServiceSpec spec() {
        return requireNonNull(found).getSpec();
    }

    public List<ServicePort> ports(String protocol) {
        return spec().getPorts().stream()
                .filter(port -> port.getProtocol().equals(protocol))
                .toList();
    }

    public boolean external() {
        return "ExternalName".equals(spec().getType());
    }

    public boolean headless() {
        return "None".equals(spec().getClusterIP());
    }

    public boolean selects() {
        return found != null && !external() && !spec().getSelector().isEmpty();
    }

    /** The pods that the selector matches, including terminating ones. */
    public List<Pod> selected() {
        var selector = new NodeChoice.Selector(selects() ? spec().getSelector() : null, null);
        return pods.stream()
                .filter(pod -> selects() && selector.matches(pod.getMetadata().getLabels()))
                .toList();
    }

    /** Without a selector, the backends are the pods whose addresses the EndpointSlices list. */
    public List<Pod> backends() {
        return selects() ? selected() : podsAt(endpoints());
    }

    /** The pods that stand behind this kind of address. */
    public List<Pod> serversAt(PodProbe.Destination to) {
        return to == PodProbe.Destination.DNS ? clients.dnsPods() : backends();
    }

    /** The backends that should take new connections. If the target stands for one of them, it is only that. */
    public List<Pod> readyBackends() {
        List<Pod> all = selects() ? published() : podsAt(endpoints().filter(DiagnosisInput::isReady));
        return all.stream().anyMatch(this::isAskedFor)
                ? all.stream().filter(this::isAskedFor).toList()
                : all;
    }

    /** Whether the target is this pod's own name or address. */
    public boolean isAskedFor(Pod pod) {
        String place = request.way().place();
        return place != null
                && !request.translated()
                && (place.equals(pod.getSpec().getHostname())
                        || ips(pod).anyMatch(ip -> Addresses.same(ip, place)
                                || ip.replaceAll("[.:]", "-").equals(place)));
    }

    /** Whether a node has an endpoint that a Local traffic policy lets it use. */
    public boolean hasBackendOn(String node) {
        return endpoints().anyMatch(endpoint -> node.equals(endpoint.getNodeName()) && isUsable(endpoint));
    }

    /** kube-proxy falls back to a terminating endpoint that still serves. */
    private static boolean isUsable(Endpoint endpoint) {
        return isReady(endpoint)
                || (!Boolean.FALSE.equals(endpoint.getConditions().getServing())
                        && Boolean.TRUE.equals(endpoint.getConditions().getTerminating()));
    }

    /** Whether externalTrafficPolicy has this node drop what comes from outside. */
    public boolean dropsFromOutside(String node) {
        return "Local".equals(spec().getExternalTrafficPolicy()) && !hasBackendOn(node);
    }

    /** Whether internalTrafficPolicy has this node drop its pods' connections to the ClusterIP. */
    public boolean dropsFromInside(String node) {
        return "Local".equals(spec().getInternalTrafficPolicy()) && !hasBackendOn(node);
    }

    /** False if a hand-written EndpointSlice could aim a probe elsewhere. */
    public boolean leadsOnlyToOwnPods() {
        Set<String> own = backends().stream().flatMap(DiagnosisInput::ips).collect(Collectors.toSet());
        return endpoints()
                .filter(DiagnosisInput::isUsable)
                .allMatch(endpoint -> own.containsAll(endpoint.getAddresses()));
    }

    /** The kind of address that the client uses. */
    public PodProbe.Destination destination() {
        return requireNonNullElse(
                request.way().to(), headless() ? PodProbe.Destination.Backend : PodProbe.Destination.ClusterIP);
    }

    /** The addresses of the Service that a client's name may resolve to. Empty if they are not known. */
    public List<String> ownAddresses() {
        return switch (destination()) {
            case Backend ->
                endpoints()
                        .flatMap(endpoint -> endpoint.getAddresses().stream())
                        .toList();
            case ClusterIP, DNS -> spec().getClusterIPs();
            case NodePort, HealthCheck, LoadBalancer ->
                Stream.of(
                                Addresses.ofBalancer(requireNonNull(found)),
                                spec().getExternalIPs(),
                                spec().getClusterIPs(),
                                request.nodes().values().stream()
                                        .flatMap(List::stream)
                                        .toList())
                        .flatMap(List::stream)
                        .toList();
        };
    }

    public static boolean isReady(Endpoint endpoint) {
        EndpointConditions conditions = endpoint.getConditions();
        return conditions == null || !Boolean.FALSE.equals(conditions.getReady());
    }

    private List<Pod> podsAt(Stream<Endpoint> endpoints) {
        Set<String> listed =
                endpoints.flatMap(each -> each.getAddresses().stream()).collect(Collectors.toSet());
        return pods.stream().filter(pod -> ips(pod).anyMatch(listed::contains)).toList();
    }

    /** Whether a node's drift detection has an open incident that affects this Service. */
    public boolean drifts(String node) {
        return dataplanes
                .getOrDefault(node, DataplaneStatus.EMPTY)
                .openIncidents()
                .anyMatch(incident -> incident.cause() != Incident.Cause.Unreachable
                        && incident.services().contains(qualifiedName()));
    }

    /** @param client null for a node's own network */
    public PacketSpec.Policies policiesFor(@Nullable Pod client, List<Pod> servers) {
        PolicyEvaluator evaluator = new PolicyEvaluator(clients.namespaces());
        if ((client != null && !evaluator.selecting(client, true).isEmpty())
                || servers.stream()
                        .anyMatch(server -> !evaluator.selecting(server, false).isEmpty())) {
            return PacketSpec.Policies.Selected;
        }
        return clients.otherPolicyKinds().isEmpty() ? PacketSpec.Policies.None : PacketSpec.Policies.OtherKinds;
    }

    /** Whether a network policy may keep this client, or a node if it is null, from the backends. */
    public boolean mayBeGuarded(@Nullable Pod client) {
        return policiesFor(client, backends()) != PacketSpec.Policies.None;
    }

    public List<Pod> staying() {
        return selected().stream().filter(pod -> !pod.isMarkedForDeletion()).toList();
    }

    public List<Pod> ready() {
        return staying().stream().filter(Readiness::isPodReady).toList();
    }

    /** The pods that get connections: the Ready ones, and with publishNotReadyAddresses all that run. */
    public List<Pod> published() {
        return staying().stream()
                .filter(pod -> Readiness.isPodReady(pod)
                        || (publishesUnready()
                                && "Running".equals(pod.getStatus().getPhase())))
                .toList();
    }

    public boolean publishesUnready() {
        return Boolean.TRUE.equals(spec().getPublishNotReadyAddresses());
    }

    public List<String> readyNodes() {
        return published().stream()
                .map(pod -> pod.getSpec().getNodeName())
                .distinct()
                .toList();
    }

    public Stream<NodeInspectionStatus.Attempt> attempts() {
        return answers.values().stream().flatMap(answer -> answer.attempts().stream());
    }

    /** By node, kube-proxy and its rules. A diagnosis from a pod reads none on the backends' nodes. */
    public SortedMap<String, Proxy> proxies() {
        SortedMap<String, Proxy> proxies = new TreeMap<>();
        answers.forEach(
                (node, answer) -> Optional.ofNullable(answer.proxy()).ifPresent(read -> proxies.put(node, read)));
        return proxies;
    }

    /** The names of the nodes on which kube-proxy was found, if there are any. */
    public Optional<String> withKubeProxy() {
        return Optional.of(Text.some(proxies().entrySet().stream()
                        .filter(node -> node.getValue().info() != null)
                        .map(Map.Entry::getKey)
                        .toList()))
                .filter(names -> !names.isEmpty());
    }

    /** The pod of this namespace or of the cluster DNS that has this address, which may have a port. */
    public Optional<Pod> podAt(String address) {
        InetAddress ip = Addresses.ipOf(address);
        return Stream.of(backends(), clients.dnsPods(), pods)
                .flatMap(List::stream)
                .filter(pod -> ips(pod).map(InetAddress::ofLiteral).anyMatch(ip::equals))
                .findFirst();
    }

    public boolean isReadyBackend(String address) {
        return podAt(address).filter(readyBackends()::contains).isPresent();
    }

    /** The pod that has this address with its node, or else the address. */
    public String describe(String address) {
        return podAt(address).map(DiagnosisInput::withNode).orElse(address);
    }

    public static String qualifiedNameOf(HasMetadata object) {
        return object.getMetadata().getNamespace() + "/" + nameOf(object);
    }

    public Stream<Endpoint> endpoints() {
        return slices.stream().flatMap(slice -> requireNonNullElse(slice.getEndpoints(), List.<Endpoint>of()).stream());
    }

    /** One pod of each owner, since replicas share their faults. */
    public List<Pod> templates() {
        return oneOfEachOwner(staying());
    }

    public static List<Pod> oneOfEachOwner(List<Pod> pods) {
        Map<String, Pod> first = new LinkedHashMap<>();
        for (Pod pod : pods) {
            List<OwnerReference> owners = pod.getMetadata().getOwnerReferences();
            first.putIfAbsent(owners.isEmpty() ? nameOf(pod) : owners.getFirst().getUid(), pod);
        }
        return List.copyOf(first.values());
    }

    /** Whether a pod that an agent inspected still gets connections. */
    public boolean stillReady(@Nullable String pod) {
        return published().stream()
                .anyMatch(each -> each.getMetadata().getName().equals(pod));
    }

    /** The number that a port of the Service stands for in one pod. Empty if no container has a port of that name. */
    public static Optional<Integer> targetPort(ServicePort port, Pod pod) {
        return portNumber(port.getTargetPort(), port.getProtocol(), pod);
    }

    static Optional<Integer> portNumber(IntOrString port, String protocol, Pod pod) {
        return Optional.ofNullable(port.getIntVal())
                .or(() -> Stream.concat(
                                pod.getSpec().getContainers().stream(), pod.getSpec().getInitContainers().stream())
                        .flatMap(container -> container.getPorts().stream())
                        .filter(own -> port.getStrVal().equals(own.getName()) && protocol.equals(own.getProtocol()))
                        .map(ContainerPort::getContainerPort)
                        .findFirst());
    }

    /** Like {@link #targetPort}. Without a selector, the EndpointSlices give the number. */
    public Optional<Integer> backendPort(ServicePort port, Pod pod) {
        String portName = requireNonNullElse(port.getName(), "");
        return selects()
                ? targetPort(port, pod)
                : slices.stream()
                        .filter(slice -> requireNonNullElse(slice.getEndpoints(), List.<Endpoint>of()).stream()
                                .anyMatch(endpoint -> ips(pod).anyMatch(endpoint.getAddresses()::contains)))
                        .flatMap(slice -> slice.getPorts().stream())
                        .filter(own -> portName.equals(requireNonNullElse(own.getName(), "")))
                        .flatMap(own -> Stream.ofNullable(own.getPort()))
                        .findFirst();
    }

    public static String nameOf(HasMetadata object) {
        return object.getMetadata().getName();
    }

    /** Such as {@code web-1 on worker-2}. */
    public static String withNode(Pod pod) {
        return nameOf(pod) + " on " + pod.getSpec().getNodeName();
    }

    public static Stream<String> ips(Pod pod) {
        return pod.getStatus().getPodIPs().stream().map(PodIP::getIp);
    }

    public static Stream<String> ips(Pod pod, Family family) {
        return ips(pod).filter(ip -> Family.of(InetAddress.ofLiteral(ip)) == family);
    }

    /** @param families as a Service lists them */
    public static Stream<String> ips(Pod pod, List<String> families) {
        return ips(pod).filter(ip ->
                families.contains(Family.of(InetAddress.ofLiteral(ip)).name()));
    }
}
