package dev.flushpoint.diagnosis.input;

import dev.flushpoint.api.diagnosis.Cause;
import dev.flushpoint.api.diagnosis.NodeInspectionStatus;
import dev.flushpoint.api.diagnosis.NodeInspectionStatus.Proxy;
import dev.flushpoint.api.diagnosis.PacketPath;
import dev.flushpoint.api.diagnosis.Passage;
import dev.flushpoint.api.diagnosis.PodView;
import dev.flushpoint.api.diagnosis.TraceReport;
import dev.flushpoint.api.diagnosis.TraceReport.Observation;
import dev.flushpoint.diagnosis.input.ClientInput.NamespaceInput;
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

    private TenantView(String namespace) {
        this.namespace = namespace;
    }

    public static DiagnosisInput of(DiagnosisInput input) {
        TenantView view = new TenantView(input.namespace());
        return new DiagnosisInput(
                input.namespace(),
                input.name(),
                input.found(),
                input.serviceNames(),
                input.pods(),
                input.slices(),
                input.events(),
                input.budgets(),
                input.ingresses(),
                input.ingressClasses(),
                mapped(input.answers(), (_, answer) -> view.inspection(answer)),
                input.dataplanes(),
                view.clients(input.clients()),
                input.gateways(),
                new TraceInput(
                        input.trace().sender(),
                        mapped(
                                input.trace().parts(),
                                (_, part) -> view.trace(part, input.clients().name())),
                        input.trace().enabled()),
                input.experiments(),
                input.now());
    }

    private static <T> SortedMap<String, T> mapped(Map<String, T> values, BiFunction<String, T, T> change) {
        SortedMap<String, T> copy = new TreeMap<>(values);
        copy.replaceAll(change);
        return copy;
    }

    private ClientInput clients(ClientInput all) {
        return new ClientInput(
                all.name(),
                all.from(),
                all.problem(),
                mapped(all.namespaces(), (name, read) -> name.equals(namespace) ? read : unnamed(read)),
                all.dns(),
                all.dnsService(),
                all.dnsPods().stream()
                        .map(pod -> namespace.equals(pod.getMetadata().getNamespace())
                                ? pod
                                : pod.edit()
                                        .editMetadata()
                                        .withName(HIDDEN)
                                        .endMetadata()
                                        .build())
                        .toList(),
                all.domain(),
                all.otherPolicyKinds());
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
        return new NodeInspectionStatus(
                all.phase(),
                all.failure(),
                all.conntrack(),
                withoutSteps(all.proxy()),
                all.listening(),
                all.attempts(),
                all.lookup(),
                all.echoing(),
                view(all.view()),
                all.staleFlows(),
                all.trace());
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
        if (view == null || view.name() == null || own(view.pod())) {
            return view;
        }
        PodView.Resolution name = new PodView.Resolution(
                view.name().query(),
                "its own DNS settings",
                view.name().answer(),
                view.name().onlyFullName());
        return new PodView(view.pod(), view.failure(), view.probes(), name, view.nodeLocalDns());
    }

    private NodeInspectionStatus trace(NodeInspectionStatus part, @Nullable String client) {
        TraceReport report = part.trace();
        return report == null
                ? part
                : NodeInspectionStatus.traced(new TraceReport(
                        report.flow(),
                        report.probe(),
                        report.observations().stream()
                                .map(seen -> own(seen.passage().pod()) ? seen : outline(seen, client))
                                .toList(),
                        List.of()));
    }

    private boolean own(@Nullable String pod) {
        return pod != null && pod.startsWith(namespace + "/");
    }

    /** @param client the pod that the diagnosis's own spec names */
    private static Observation outline(Observation seen, @Nullable String client) {
        Passage way = seen.passage();
        String pod = way.pod() == null || way.pod().equals(client) ? way.pod() : HIDDEN;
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
                : new Cause(
                        cause.kind(),
                        "the details are shown only to administrators",
                        null,
                        null,
                        "Ask an administrator to run this diagnosis with kubectl flushpoint, which shows them the cause and the fix.",
                        null,
                        cause.policy());
    }
}
