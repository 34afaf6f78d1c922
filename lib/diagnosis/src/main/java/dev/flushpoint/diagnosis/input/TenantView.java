package dev.flushpoint.diagnosis.input;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.flushpoint.api.ServiceRef;
import dev.flushpoint.api.diagnosis.Cause;
import dev.flushpoint.api.diagnosis.DiagnosisStatus;
import dev.flushpoint.api.diagnosis.DiagnosisStatusBuilder;
import dev.flushpoint.api.diagnosis.KernelAccount;
import dev.flushpoint.api.diagnosis.NodeInspectionSpec;
import dev.flushpoint.api.diagnosis.NodeInspectionStatus;
import dev.flushpoint.api.diagnosis.NodeInspectionStatus.Proxy;
import dev.flushpoint.api.diagnosis.NodeInspectionStatusBuilder;
import dev.flushpoint.api.diagnosis.PacketPath;
import dev.flushpoint.api.diagnosis.PacketSpec;
import dev.flushpoint.api.diagnosis.PacketSpecBuilder;
import dev.flushpoint.api.diagnosis.Passage;
import dev.flushpoint.api.diagnosis.PodView;
import dev.flushpoint.api.diagnosis.PodViewResolutionBuilder;
import dev.flushpoint.api.diagnosis.RequestsBuilder;
import dev.flushpoint.api.diagnosis.Trace;
import dev.flushpoint.api.diagnosis.TraceReport;
import dev.flushpoint.api.diagnosis.TraceReport.Observation;
import dev.flushpoint.diagnosis.input.ClientInput.NamespaceInput;
import dev.flushpoint.diagnosis.route.RouteInput;
import dev.flushpoint.diagnosis.route.RouteRule;
import dev.flushpoint.diagnosis.route.Routing;
import io.fabric8.kubernetes.api.model.Pod;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.BiFunction;
import org.jspecify.annotations.Nullable;

/**
 * Takes out of a diagnosis's input what the readers of its namespace may not see: the nodes' rules, routes and
 * settings, and the names of other namespaces' objects. The checks cannot quote what they are not given, and they come
 * to the same findings, since the kind of each cause stays.
 */
public final class TenantView {
    private static final String HIDDEN = "(hidden)";

    private final String namespace;

    private static final String FOR_ADMINISTRATORS = "the details are shown only to administrators";
    private static final String ASK =
            "Ask an administrator to run this diagnosis with kubectl flushpoint, which shows them the cause and the fix.";

    /** Whether the clients are an ingress controller's pods, which the diagnosis's own spec does not name. */
    private final boolean hidesClients;

    /** The pod that the diagnosis's own spec names. */
    private final @Nullable String namedClient;

    private TenantView(DiagnosisInput input) {
        namespace = input.namespace();
        hidesClients = input.request().throughController();
        namedClient = hidesClients ? null : input.clients().name();
    }

    public static DiagnosisInput of(DiagnosisInput input) {
        TenantView view = new TenantView(input);
        return new DiagnosisInput(
                input.namespace(),
                input.name(),
                input.found(),
                input.serviceNames(),
                input.pods(),
                input.slices(),
                input.events(),
                input.budgets(),
                view.request(input.request()),
                mapped(input.answers(), (_, answer) -> view.inspection(answer)),
                input.dataplanes(),
                view.clients(input.clients()),
                view.routes(input.routes()),
                new TraceInput(
                        view.sender(input.trace().sender()),
                        mapped(input.trace().parts(), (_, part) -> view.trace(part)),
                        input.trace().enabled()),
                input.experiments(),
                input.now());
    }

    private static <T> SortedMap<String, T> mapped(Map<String, T> values, BiFunction<String, T, T> change) {
        SortedMap<String, T> copy = new TreeMap<>(values);
        copy.replaceAll(change);
        return copy;
    }

    /** @param pod as NAMESPACE/NAME */
    private String client(String pod) {
        return hidesClients && !own(pod) ? pod.replaceFirst("/.*", "/" + HIDDEN) : pod;
    }

    private @Nullable NodeInspectionSpec sender(@Nullable NodeInspectionSpec all) {
        PacketSpec packets = all == null ? null : all.packets();
        PacketSpec.Client from = packets == null ? null : packets.client();
        if (all == null || packets == null || from == null) {
            return all;
        }
        PacketSpec.Client shown = new PacketSpec.Client(
                client(from.pod()),
                from.containerId(),
                from.addresses(),
                from.query(),
                from.followsName(),
                from.udpEchoes());
        return new NodeInspectionSpec(
                all.node(),
                all.service(),
                all.podAddresses(),
                all.targets(),
                all.dnsServer(),
                all.domain(),
                PacketSpecBuilder.builder(packets).client(shown).build());
    }

    private Request request(Request all) {
        Way way = all.way();
        Routing routing = way.routing();
        Way entry = way.entry();
        ServiceRef controller = entry == null ? null : entry.service();
        boolean foreign = controller != null && !controller.namespace().equals(namespace);
        Way shown = new Way(
                way.target(),
                way.service(),
                way.to(),
                way.place(),
                routing == null
                        ? null
                        : new Routing(
                                routing.selected() == null ? null : rule(routing.selected()),
                                routing.rivals().stream().map(this::rule).toList(),
                                routing.nearest().stream()
                                        .filter(rule ->
                                                rule.source().namespace().equals(namespace))
                                        .toList(),
                                RouteInput.NONE),
                foreign
                        ? Way.direct(
                                way.target(),
                                new ServiceRef(requireNonNull(controller).namespace(), HIDDEN, null),
                                requireNonNull(entry).to(),
                                null)
                        : entry,
                way.problem(),
                way.toController());
        return new Request(
                shown,
                all.origin(),
                all.outside(),
                all.nodes(),
                all.controller() == null ? null : outline(all.controller()),
                all.watched());
    }

    private RouteRule rule(RouteRule all) {
        RouteRule.Source source = all.source();
        return source.namespace().equals(namespace)
                ? all
                : new RouteRule(
                        new RouteRule.Source(
                                source.kind(),
                                source.namespace(),
                                HIDDEN,
                                source.created(),
                                source.controller(),
                                source.addresses(),
                                List.of(),
                                source.schemes(),
                                Map.of(),
                                source.served()),
                        all.host(),
                        all.match(),
                        all.path(),
                        all.needs(),
                        all.services().stream()
                                .filter(service -> service.namespace().equals(namespace))
                                .toList(),
                        all.rewrite());
    }

    /** Another namespace's route keeps its namespace, which a ReferenceGrant must name. */
    private RouteInput routes(RouteInput all) {
        List<JsonNode> routes = all.routes().stream()
                .map(route -> {
                    JsonNode copy = route.deepCopy();
                    if (!RouteInput.namespaceOf(route).equals(namespace)) {
                        copy.withObject("/metadata").put("name", HIDDEN);
                        copy.findParents("message").forEach(condition -> ((ObjectNode) condition).remove("message"));
                    }
                    return copy;
                })
                .toList();
        return new RouteInput(
                all.ingresses(),
                all.ingressClasses(),
                routes,
                all.gateways(),
                all.gatewayClasses(),
                all.grants(),
                all.ownNamespaceOnly());
    }

    /**
     * Of the result for an ingress controller's own Service, a tenant learns the findings' codes and how its requests
     * ended.
     */
    private static DiagnosisStatus outline(DiagnosisStatus all) {
        return DiagnosisStatusBuilder.builder()
                .conditions(all.conditions())
                .firstBrokenHop(all.firstBrokenHop())
                .headline(FOR_ADMINISTRATORS)
                .findings(all.findings().stream()
                        .map(found -> new DiagnosisStatus.Found(
                                found.code(), found.severity(), found.hop(), found.message(), FOR_ADMINISTRATORS, ASK))
                        .toList())
                .checked(all.checked().stream()
                        .map(each -> new DiagnosisStatus.Checked(each.hop(), FOR_ADMINISTRATORS))
                        .toList())
                .requests(all.requests().stream()
                        .map(sent -> RequestsBuilder.builder(sent)
                                .backend(sent.backend() == null ? null : HIDDEN)
                                .build())
                        .toList())
                .build();
    }

    private ClientInput clients(ClientInput all) {
        return new ClientInput(
                all.name() == null ? null : client(all.name()),
                all.pods().stream()
                        .map(pod -> hidesClients ? unnamed(pod) : pod)
                        .toList(),
                all.problem(),
                mapped(all.namespaces(), (name, read) -> name.equals(namespace) ? read : unnamed(read)),
                all.dns(),
                all.dnsService(),
                all.dnsPods().stream().map(this::unnamed).toList(),
                all.domain(),
                all.otherPolicyKinds());
    }

    private Pod unnamed(Pod pod) {
        return namespace.equals(pod.getMetadata().getNamespace())
                ? pod
                : pod.edit().editMetadata().withName(HIDDEN).endMetadata().build();
    }

    private static NamespaceInput unnamed(NamespaceInput other) {
        return new NamespaceInput(
                other.labels(),
                other.policies().stream()
                        .map(policy -> policy.edit()
                                .editMetadata()
                                .withName(HIDDEN)
                                .endMetadata()
                                .build())
                        .toList());
    }

    private NodeInspectionStatus inspection(NodeInspectionStatus all) {
        return NodeInspectionStatusBuilder.builder(all)
                .proxy(withoutSteps(all.proxy()))
                .view(view(all.view()))
                .kernel(all.kernel().stream().map(this::account).toList())
                .requests(all.requests().stream()
                        .map(sent -> RequestsBuilder.builder(sent)
                                .from(client(String.valueOf(sent.from())))
                                .build())
                        .toList())
                .build();
    }

    private KernelAccount account(KernelAccount all) {
        KernelAccount.Connections seen = all.connections();
        return new KernelAccount(
                all.pod() == null ? null : client(all.pod()),
                all.rose(),
                all.shapers().stream()
                        .map(shaper ->
                                new KernelAccount.Shaper("on its interface", shaper.withheld(), shaper.bitsPerSecond()))
                        .toList(),
                seen == null
                        ? null
                        : new KernelAccount.Connections(
                                seen.seen(),
                                seen.reset(),
                                seen.unanswered(),
                                seen.timeoutSeconds(),
                                "a setting that is shown only to administrators",
                                seen.sampled()),
                all.idle());
    }

    /** A path's steps name the chains and the rules that the packet meets, whoever wrote them. */
    private static @Nullable Proxy withoutSteps(@Nullable Proxy all) {
        if (all == null) {
            return null;
        }
        List<PacketPath> paths = all.paths().stream()
                .map(path -> new PacketPath(
                        path.node(), path.frontend(), List.of(), path.backends(), path.affinity(), path.masquerade()))
                .toList();
        return new Proxy(
                all.info(),
                all.trouble(),
                all.fullSyncMillis(),
                all.healingBug(),
                all.differences(),
                paths,
                all.unknownRule(),
                all.noNodePorts());
    }

    /** A client pod's DNS settings belong to its own namespace. */
    private @Nullable PodView view(@Nullable PodView view) {
        if (view == null || own(view.pod())) {
            return view;
        }
        PodView.Resolution all = view.name();
        PodView.Resolution name = all == null
                ? null
                : PodViewResolutionBuilder.builder(all)
                        .source("its own DNS settings")
                        .domain(all.domain() == null ? null : HIDDEN)
                        .unanswered(unnamed(all.unanswered()))
                        .byDnsPod(unnamed(all.byDnsPod()))
                        .build();
        return new PodView(client(view.pod()), view.failure(), view.probes(), name, view.nodeLocalDns());
    }

    private static List<PodView.Query> unnamed(List<PodView.Query> queries) {
        return queries.stream()
                .map(query -> new PodView.Query(HIDDEN, query.server(), query.answer()))
                .toList();
    }

    private NodeInspectionStatus trace(NodeInspectionStatus part) {
        TraceReport report = part.trace();
        return report == null
                ? part
                : NodeInspectionStatus.traced(new TraceReport(
                        report.flow(),
                        report.probe(),
                        report.observations().stream()
                                .map(seen -> own(seen.passage().pod()) ? seen : outline(seen))
                                .toList(),
                        List.of(),
                        report.arrivals().stream().map(TenantView::outline).toList()));
    }

    private static TraceReport.Arrivals outline(TraceReport.Arrivals all) {
        Trace failure = all.failure();
        return new TraceReport.Arrivals(
                all.source(),
                all.count(),
                all.failed(),
                failure == null
                        ? null
                        : new Trace(failure.probe(), List.of(), FOR_ADMINISTRATORS, outline(failure.cause())));
    }

    private boolean own(@Nullable String pod) {
        return pod != null && pod.startsWith(namespace + "/");
    }

    private Observation outline(Observation seen) {
        Passage way = seen.passage();
        String pod = way.pod() == null || way.pod().equals(namedClient) ? way.pod() : HIDDEN;
        return new Observation(
                seen.role(),
                new Passage(way.node(), pod, way.direction(), List.of(), way.end(), null, null),
                outline(seen.cause()),
                outline(seen.suspect()),
                outline(seen.change()));
    }

    private static @Nullable Cause outline(@Nullable Cause cause) {
        return cause == null
                ? null
                : new Cause(cause.kind(), FOR_ADMINISTRATORS, null, null, ASK, null, cause.policy());
    }
}
