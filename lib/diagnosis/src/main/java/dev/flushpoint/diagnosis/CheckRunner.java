package dev.flushpoint.diagnosis;

import static java.util.Objects.requireNonNull;

import dev.flushpoint.api.Condition;
import dev.flushpoint.api.Condition.Status;
import dev.flushpoint.api.ConditionType;
import dev.flushpoint.api.ConditionUpdate;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.Text;
import dev.flushpoint.api.diagnosis.DiagnosisStatus;
import dev.flushpoint.api.diagnosis.DiagnosisStatus.Found;
import dev.flushpoint.api.diagnosis.DiagnosisStatus.Skipped;
import dev.flushpoint.api.diagnosis.DiagnosisStatusBuilder;
import dev.flushpoint.api.diagnosis.Hop;
import dev.flushpoint.api.diagnosis.ServiceDiagnosis;
import dev.flushpoint.api.diagnosis.Severity;
import dev.flushpoint.api.diagnosis.Trace;
import dev.flushpoint.diagnosis.check.Check;
import dev.flushpoint.diagnosis.check.FindingType;
import dev.flushpoint.diagnosis.hop.BackendsCheck;
import dev.flushpoint.diagnosis.hop.ConnectivityCheck;
import dev.flushpoint.diagnosis.hop.ConntrackCheck;
import dev.flushpoint.diagnosis.hop.ControllerCheck;
import dev.flushpoint.diagnosis.hop.DnsCheck;
import dev.flushpoint.diagnosis.hop.EndpointsCheck;
import dev.flushpoint.diagnosis.hop.EntryCheck;
import dev.flushpoint.diagnosis.hop.IngressCheck;
import dev.flushpoint.diagnosis.hop.KubeProxyCheck;
import dev.flushpoint.diagnosis.hop.NetworkPolicyCheck;
import dev.flushpoint.diagnosis.hop.ReadinessCheck;
import dev.flushpoint.diagnosis.hop.RequestCheck;
import dev.flushpoint.diagnosis.hop.RouteCheck;
import dev.flushpoint.diagnosis.hop.RulesCheck;
import dev.flushpoint.diagnosis.hop.SelectorCheck;
import dev.flushpoint.diagnosis.hop.ServiceCheck;
import dev.flushpoint.diagnosis.hop.TargetPortCheck;
import dev.flushpoint.diagnosis.hop.TrafficCheck;
import dev.flushpoint.diagnosis.input.DiagnosisInput;
import dev.flushpoint.diagnosis.probe.Loss;
import dev.flushpoint.diagnosis.probe.LostArrival;
import dev.flushpoint.diagnosis.probe.ProbeResults;
import dev.flushpoint.diagnosis.probe.Tally;
import dev.flushpoint.diagnosis.probe.TraceReader;
import dev.flushpoint.diagnosis.risk.BudgetRisk;
import dev.flushpoint.diagnosis.risk.KubeProxyRisk;
import dev.flushpoint.diagnosis.risk.LivenessRisk;
import dev.flushpoint.diagnosis.risk.NodePortRisk;
import dev.flushpoint.diagnosis.risk.ShutdownRisk;
import dev.flushpoint.diagnosis.risk.SpreadRisk;
import dev.flushpoint.diagnosis.risk.StaleAddressRisk;
import dev.flushpoint.diagnosis.risk.TrafficPolicyRisk;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import java.lang.System.Logger.Level;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.EnumMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Runs the checks in order and builds a diagnosis's status. It makes no API request. */
public final class CheckRunner {
    /** In the order in which they run. A hop's row ends with the hops that it needs. */
    static final List<Listed> CHECKS = List.of(
            Listed.hop(Hop.Route, new RouteCheck(), Source.Api),
            Listed.hop(Hop.Service, new ServiceCheck(), Source.Api, Hop.Service),
            Listed.hop(Hop.Selector, new SelectorCheck(), Source.Api, Hop.Service),
            Listed.hop(Hop.Readiness, new ReadinessCheck(), Source.Api, Hop.Selector),
            Listed.hop(Hop.Endpoints, new EndpointsCheck(), Source.Api, Hop.Readiness),
            Listed.hop(Hop.TargetPort, new TargetPortCheck(), Source.Api, Hop.Readiness),
            Listed.hop(Hop.Conntrack, new ConntrackCheck(), Source.Api, Hop.Service),
            Listed.hop(Hop.KubeProxy, new KubeProxyCheck(), Source.Nodes, Hop.Conntrack),
            Listed.hop(Hop.Rules, new RulesCheck(), Source.Nodes, Hop.KubeProxy),
            Listed.hop(Hop.Traffic, new TrafficCheck(), Source.Nodes, Hop.Endpoints, Hop.Rules),
            Listed.hop(Hop.DNS, new DnsCheck(), Source.Nodes, Hop.Traffic),
            Listed.hop(
                    Hop.Connectivity,
                    new ConnectivityCheck(),
                    Source.Nodes,
                    Hop.Endpoints,
                    Hop.TargetPort,
                    Hop.Traffic),
            Listed.hop(Hop.NetworkPolicy, new NetworkPolicyCheck(), Source.Api, Hop.Selector),
            Listed.hop(Hop.Ingress, new IngressCheck(), Source.Api, Hop.Service),
            Listed.hop(Hop.Entry, new EntryCheck(), Source.Api, Hop.Connectivity),
            Listed.hop(Hop.Controller, new ControllerCheck(), Source.Nodes, Hop.Connectivity, Hop.Ingress),
            Listed.hop(
                    Hop.Backends,
                    new BackendsCheck(),
                    Source.Nodes,
                    Hop.Route,
                    Hop.Connectivity,
                    Hop.NetworkPolicy,
                    Hop.Ingress,
                    Hop.Entry),
            Listed.hop(Hop.Request, new RequestCheck(), Source.Api, Hop.DNS, Hop.Controller, Hop.Backends),
            Listed.risk(new ShutdownRisk(), Source.Api),
            Listed.risk(new LivenessRisk(), Source.Api),
            Listed.risk(new BudgetRisk(), Source.Api),
            Listed.risk(new SpreadRisk(), Source.Api),
            Listed.risk(new TrafficPolicyRisk(), Source.Api),
            Listed.risk(new StaleAddressRisk(), Source.Api),
            Listed.risk(new NodePortRisk(), Source.Nodes),
            Listed.risk(new KubeProxyRisk(), Source.Nodes));

    private static final System.Logger LOG = System.getLogger(CheckRunner.class.getName());
    private static final int EVIDENCE_SHOWN = 4;

    private final DiagnosisInput input;
    private final Gaps gaps;
    private final Silences silences;

    private final boolean apiOnly;
    private final List<Found> findings = new ArrayList<>();
    private final List<Skipped> skipped = new ArrayList<>();
    private final List<DiagnosisStatus.Checked> checked = new ArrayList<>();
    private final Set<String> silenced = new LinkedHashSet<>();
    /** The reasons why Ready is Unknown if no hop is broken. */
    private final Set<String> unknownReasons = new LinkedHashSet<>();
    /** Whether a check has reported that no node was asked. */
    private boolean noNodeAsked;

    /** Maps each hop that is broken or was skipped to the broken hop that caused this. */
    private final Map<Hop, Hop> blocked = new EnumMap<>(Hop.class);

    /** What a check cannot run without: only the API objects, or an agent's answer too. */
    enum Source {
        Api,
        Nodes
    }

    /**
     * @param hop the hop that the check covers; empty for a risk
     * @param needs the check is skipped while one of these is broken, since it would only report the same cause again
     */
    record Listed(Check check, Optional<Hop> hop, Source source, Set<Hop> needs) {

        static Listed hop(Hop hop, Check check, Source source, Hop... needs) {
            return new Listed(check, Optional.of(hop), source, Set.of(needs));
        }

        static Listed risk(Check check, Source source) {
            return new Listed(check, Optional.empty(), source, Set.of(Hop.Service));
        }

        /** A risk's class name appears in status.notChecked, and so must not change. */
        String name() {
            return hop.map(Hop::name).orElse(check.getClass().getSimpleName());
        }
    }

    private CheckRunner(ServiceDiagnosis diagnosis, DiagnosisInput input, Gaps gaps) {
        this.input = input;
        this.gaps = gaps;
        silences = new Silences(Stream.concat(Stream.of(diagnosis), Stream.ofNullable(input.found())));
        apiOnly = Boolean.TRUE.equals(diagnosis.getSpec().apiOnly());
    }

    public static DiagnosisStatus of(ServiceDiagnosis diagnosis, DiagnosisInput input, Gaps gaps) {
        CheckRunner runner = new CheckRunner(diagnosis, input, gaps);
        gaps.unanswered()
                .forEach((node, why) ->
                        runner.addSkipped("Node", node, why, !gaps.dispensable().contains(node)));
        String problem = input.clients().problem();
        if (problem != null) {
            runner.addSkipped("Client", null, problem, true);
        }
        CHECKS.forEach(runner::run);
        List<String> codes = CHECKS.stream()
                .flatMap(listed -> listed.check.codes.stream())
                .map(FindingType::name)
                .toList();
        runner.found(null, Silences.UNKNOWN, runner.silences.unknown(codes), "Use the codes that the findings have.");
        return runner.status(diagnosis);
    }

    /**
     * The status of a diagnosis that ended before any check ran.
     *
     * @param why a sentence for the summary
     * @param skipped the same in a few words, for each hop
     */
    public static DiagnosisStatus notRun(
            ServiceDiagnosis diagnosis, Reason reason, String why, String skipped, Instant now) {
        ObjectMeta metadata = diagnosis.getMetadata();
        String summary = "%s/%s could not be checked. %s"
                .formatted(metadata.getNamespace(), diagnosis.getSpec().asked(), why);
        List<Skipped> hops = Stream.of(Hop.values())
                .map(hop -> new Skipped(hop.name(), null, skipped))
                .toList();
        return DiagnosisStatusBuilder.builder()
                .observedGeneration(metadata.getGeneration())
                .headline(summary)
                .summary(summary)
                .conditions(conditions(diagnosis, reason, summary, now))
                .notChecked(hops)
                .nodes(diagnosis.getStatus().nodes())
                .build();
    }

    private void addSkipped(String check, @Nullable String node, String reason, boolean required) {
        skipped.add(new Skipped(check, node, reason));
        if (required) {
            unknownReasons.add(node == null ? reason : "on " + node + ", " + reason);
        }
    }

    private void run(Listed listed) {
        Optional<Hop> cause = listed.needs.stream()
                .flatMap(hop -> Stream.ofNullable(blocked.get(hop)))
                .min(Comparator.naturalOrder());
        cause.ifPresent(broken -> listed.hop.ifPresent(hop -> blocked.put(hop, broken)));
        boolean hasService = input.request().way().service() != null;
        if (!(hasService || listed.hop.equals(Optional.of(Hop.Route))) || !listed.check.applies(input)) {
            return;
        }
        Check.Report report = new Collector(listed);
        boolean canRun = listed.source == Source.Api || !input.answers().isEmpty();
        String unreadable = gaps.unreadable().get(listed.name());
        if (cause.isPresent()) {
            report.skip(null, "it depends on the broken hop " + cause.get());
        } else if (unreadable != null && canRun) {
            report.notChecked(null, unreadable, listed.hop.isPresent());
        } else if (canRun) {
            try {
                listed.check.run(input, report);
            } catch (RuntimeException e) {
                LOG.log(Level.ERROR, "The check %s of %s failed".formatted(listed.name(), input.qualifiedName()), e);
                report.missing(null, Text.printable("the check %s failed: %.600s".formatted(listed.name(), e)));
            }
        } else if (apiOnly || !unknownReasons.isEmpty()) {
            report.skip(null, apiOnly || noNodeAsked ? "no node was asked" : "no node answered");
        } else {
            noNodeAsked = true;
            report.missing(null, gaps.whyNoNode());
        }
    }

    /** Takes the results of one check. */
    private final class Collector implements Check.Report {
        private final Listed listed;

        Collector(Listed listed) {
            this.listed = listed;
        }

        @Override
        public void add(FindingType code, Collection<String> evidence, String remedy) {
            found(listed.hop.orElse(null), code, evidence, remedy);
        }

        @Override
        public void addOnNodes(FindingType code, List<Map.Entry<String, String>> evidence, String remedy) {
            List<String> texts = evidence.stream().map(Map.Entry::getValue).toList();
            Optional<String> node = evidence.stream()
                    .map(Map.Entry::getKey)
                    .filter(input.experiments()::containsKey)
                    .findFirst();
            if (node.isEmpty() || code.severity() != Severity.Error) {
                add(code, texts, remedy);
                return;
            }
            String experiment = requireNonNull(input.experiments().get(node.get()));
            add(
                    code,
                    "the experiment %s has its fault in place on %s; %s"
                            .formatted(experiment, node.get(), firstFew(texts)),
                    "The experiment restores the node when it ends. To end it now, run `kubectl flushpoint abort %s`."
                            .formatted(experiment.replaceFirst(".*/", "")));
        }

        @Override
        public void checked(String extent) {
            checked.add(new DiagnosisStatus.Checked(listed.hop.orElseThrow(), extent));
        }

        @Override
        public void notChecked(@Nullable String node, String reason, boolean required) {
            addSkipped(listed.name(), node, reason, required);
        }
    }

    private void found(@Nullable Hop hop, FindingType code, Collection<String> evidence, String remedy) {
        if (evidence.isEmpty()) {
            return;
        }
        if (silences.has(code)) {
            silenced.add(code.name());
            return;
        }
        if (code.severity() == Severity.Error && hop != null) {
            blocked.put(hop, hop);
        } else if (code.unconfirmed()) {
            unknownReasons.add("%s was seen, and may be intended or may pass by itself".formatted(code.name()));
        }
        findings.add(new Found(code.name(), code.severity(), hop, code.meaning(), firstFew(evidence), remedy));
    }

    private static String firstFew(Collection<String> texts) {
        List<String> clauses =
                texts.stream().map(text -> text.replaceFirst("\\.$", "")).toList();
        return String.join("; ", Text.first(EVIDENCE_SHOWN, clauses));
    }

    private DiagnosisStatus status(ServiceDiagnosis diagnosis) {
        Optional<Found> broken = findings.stream()
                .filter(found -> found.severity() == Severity.Error)
                .findFirst();
        Headline headlines = new Headline(input);
        String headline = broken.map(found -> headlines.broken(requireNonNull(found.hop())))
                .orElseGet(() -> unknownReasons.isEmpty()
                        ? headlines.nothingBroken(apiOnly, findings.size(), skipped.size())
                        : headlines.unknown(firstFew(unknownReasons)));
        String summary = headline
                + broken.map(found -> " %s Seen: %s. %s".formatted(found.message(), found.evidence(), found.remedy()))
                        .orElse("");
        Reason reason = broken.isPresent()
                ? Reason.HopBroken
                : unknownReasons.isEmpty() ? Reason.NothingBroken : Reason.NotChecked;
        List<DiagnosisStatus> controller =
                Optional.ofNullable(input.request().controller()).stream().toList();
        Stream<Trace> traces = Stream.concat(
                TraceReader.read(input).map(TraceReader.Result::trace).stream(),
                LostArrival.in(input).map(LostArrival::trace).stream());
        return DiagnosisStatusBuilder.builder()
                .observedGeneration(diagnosis.getMetadata().getGeneration())
                .headline(headline)
                .summary(summary)
                .conditions(conditions(diagnosis, reason, summary, input.now()))
                .firstBrokenHop(broken.map(Found::hop).orElse(null))
                .findings(findings)
                .checked(checked)
                .notChecked(skipped)
                .silenced(List.copyOf(silenced))
                .nodes(diagnosis.getStatus().nodes())
                .paths(ProbeResults.paths(input))
                .pods(ProbeResults.podsByAddress(input))
                .attempts(Loss.ofConnections(input).total().orElse(null))
                .views(Stream.concat(
                                controller.stream().flatMap(front -> front.views().stream()),
                                ProbeResults.views(input).stream())
                        .toList())
                .traces(Stream.concat(controller.stream().flatMap(front -> front.traces().stream()), traces)
                        .toList())
                .requests(Stream.concat(
                                Stream.ofNullable(input.request().outside())
                                        .flatMap(outside -> outside.requests().stream()),
                                Tally.ofAgents(input))
                        .toList())
                .build();
    }

    private static List<Condition> conditions(ServiceDiagnosis diagnosis, Reason reason, String summary, Instant now) {
        Status ready = reason == Reason.HopBroken
                ? Status.False
                : reason == Reason.NothingBroken ? Status.True : Status.Unknown;
        return Stream.of(
                        new ConditionUpdate(ConditionType.Complete, Status.True, reason, summary),
                        new ConditionUpdate(ConditionType.Ready, ready, reason, summary),
                        new ConditionUpdate(ConditionType.Stalled, Status.of(ready != Status.True), reason, summary))
                .map(update -> update.after(List.of(), diagnosis.getMetadata().getGeneration(), now))
                .toList();
    }
}
