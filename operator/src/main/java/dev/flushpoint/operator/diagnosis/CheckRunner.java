package dev.flushpoint.operator.diagnosis;

import static java.util.Objects.requireNonNull;

import dev.flushpoint.api.Condition;
import dev.flushpoint.api.ConditionType;
import dev.flushpoint.api.ConditionUpdate;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.diagnosis.DiagnosisStatus;
import dev.flushpoint.api.diagnosis.Hop;
import dev.flushpoint.api.diagnosis.PacketPath;
import dev.flushpoint.api.diagnosis.ServiceDiagnosis;
import dev.flushpoint.api.diagnosis.Severity;
import dev.flushpoint.operator.diagnosis.check.Check;
import dev.flushpoint.operator.diagnosis.check.ConnectivityCheck;
import dev.flushpoint.operator.diagnosis.check.ConntrackCheck;
import dev.flushpoint.operator.diagnosis.check.DiagnosisInput;
import dev.flushpoint.operator.diagnosis.check.DnsCheck;
import dev.flushpoint.operator.diagnosis.check.EndpointsCheck;
import dev.flushpoint.operator.diagnosis.check.FindingType;
import dev.flushpoint.operator.diagnosis.check.IngressCheck;
import dev.flushpoint.operator.diagnosis.check.KubeProxyCheck;
import dev.flushpoint.operator.diagnosis.check.NetworkPolicyCheck;
import dev.flushpoint.operator.diagnosis.check.ReadinessCheck;
import dev.flushpoint.operator.diagnosis.check.RulesCheck;
import dev.flushpoint.operator.diagnosis.check.SelectorCheck;
import dev.flushpoint.operator.diagnosis.check.ServiceCheck;
import dev.flushpoint.operator.diagnosis.check.TargetPortCheck;
import dev.flushpoint.operator.diagnosis.risk.BudgetRisk;
import dev.flushpoint.operator.diagnosis.risk.KubeProxyRisk;
import dev.flushpoint.operator.diagnosis.risk.LivenessRisk;
import dev.flushpoint.operator.diagnosis.risk.ShutdownRisk;
import dev.flushpoint.operator.diagnosis.risk.SpreadRisk;
import dev.flushpoint.operator.diagnosis.risk.StaleAddressRisk;
import dev.flushpoint.operator.diagnosis.risk.TrafficPolicyRisk;
import dev.flushpoint.operator.kube.Reconciles;
import io.fabric8.kubernetes.api.model.HasMetadata;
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
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jboss.logging.Logger;
import org.jspecify.annotations.Nullable;

/** Runs the checks in order, and builds the status. It is a pure function of its arguments. */
final class CheckRunner {
    static final List<Check> CHECKS = List.of(
            new ServiceCheck(),
            new SelectorCheck(),
            new ReadinessCheck(),
            new EndpointsCheck(),
            new TargetPortCheck(),
            new ConntrackCheck(),
            new KubeProxyCheck(),
            new RulesCheck(),
            new DnsCheck(),
            new ConnectivityCheck(),
            new NetworkPolicyCheck(),
            new IngressCheck(),
            new ShutdownRisk(),
            new LivenessRisk(),
            new BudgetRisk(),
            new SpreadRisk(),
            new TrafficPolicyRisk(),
            new StaleAddressRisk(),
            new KubeProxyRisk());

    private static final Logger LOG = Logger.getLogger(CheckRunner.class);
    private static final int EVIDENCE_SHOWN = 4;

    private final DiagnosisInput scene;
    private final SilencedFindings silence;

    /** Why the Service cannot be said to work, although no hop may be broken. */
    private final Set<String> doubts = new LinkedHashSet<>();

    private final boolean apiOnly;
    private final List<DiagnosisStatus.Found> findings = new ArrayList<>();
    private final List<DiagnosisStatus.Skipped> skipped = new ArrayList<>();
    private final Set<String> silenced = new LinkedHashSet<>();

    /** For each hop that is broken or was not walked, the broken hop that is to blame. */
    private final Map<Hop, Hop> blocked = new EnumMap<>(Hop.class);

    private CheckRunner(ServiceDiagnosis diagnosis, DiagnosisInput scene) {
        this.scene = scene;
        silence =
                SilencedFindings.of(Stream.concat(Stream.<HasMetadata>of(diagnosis), Stream.ofNullable(scene.found())));
        apiOnly = Boolean.TRUE.equals(diagnosis.getSpec().apiOnly());
    }

    /**
     * @param unheard by node, why the node gave no answer
     * @param dispensable the nodes whose missing answer does not make the result Unknown
     */
    static DiagnosisStatus of(
            ServiceDiagnosis diagnosis, DiagnosisInput scene, Map<String, String> unheard, Set<String> dispensable) {
        CheckRunner walk = new CheckRunner(diagnosis, scene);
        unheard.forEach((node, why) -> {
            if (dispensable.contains(node)) {
                walk.skipped.add(new DiagnosisStatus.Skipped("Node", node, why));
            } else {
                walk.missing("Node", node, why);
            }
        });
        CHECKS.forEach(walk::run);
        walk.found(
                Optional.empty(),
                SilencedFindings.UNKNOWN,
                walk.silence.unknown(CHECKS.stream()
                        .flatMap(check -> check.codes().stream())
                        .map(FindingType::name)
                        .toList()),
                "Use the codes that the findings have.");
        return walk.status(diagnosis);
    }

    /** The status of a diagnosis that an error of the operator's has ended. */
    static DiagnosisStatus failed(ServiceDiagnosis diagnosis, ConditionUpdate error, Instant now) {
        String summary = "%s/%s could not be checked. %s"
                .formatted(
                        diagnosis.getMetadata().getNamespace(),
                        diagnosis.getSpec().service(),
                        error.message());
        return new DiagnosisStatus(
                diagnosis.getMetadata().getGeneration(),
                summary,
                conditions(diagnosis, Reason.NotChecked, summary, now),
                null,
                List.of(),
                Stream.of(Hop.values())
                        .map(hop -> new DiagnosisStatus.Skipped(hop.name(), null, "the operator failed"))
                        .toList(),
                List.of(),
                diagnosis.getStatus().nodes(),
                List.of());
    }

    private void missing(String check, @Nullable String node, String reason) {
        skipped.add(new DiagnosisStatus.Skipped(check, node, reason));
        doubts.add(node == null ? reason : "on " + node + ", " + reason);
    }

    static String nameOf(Check check) {
        return check.hop().map(Hop::name).orElse(check.getClass().getSimpleName());
    }

    private void run(Check check) {
        Optional<Hop> cause = check.needs().stream()
                .flatMap(hop -> Stream.ofNullable(blocked.get(hop)))
                .min(Comparator.naturalOrder());
        Check.Report report = new Check.Report() {
            @Override
            public void add(FindingType code, Collection<String> evidence, String remedy) {
                found(check.hop(), code, evidence, remedy);
            }

            @Override
            public void missing(@Nullable String node, String reason) {
                CheckRunner.this.missing(nameOf(check), node, reason);
            }

            @Override
            public void skip(@Nullable String node, String reason) {
                skipped.add(new DiagnosisStatus.Skipped(nameOf(check), node, reason));
            }
        };
        if (cause.isPresent()) {
            report.skip(null, "it depends on the broken hop " + cause.get());
            check.hop().ifPresent(hop -> blocked.put(hop, cause.get()));
        } else if (check.needsNodes() && scene.answers().isEmpty()) {
            if (apiOnly || !doubts.isEmpty()) {
                report.skip(null, apiOnly ? "no node was asked" : "no node answered");
            } else {
                report.missing(null, "no node was asked: spec.nodes matches none, or no agent is Ready");
            }
        } else {
            try {
                check.run(scene, report);
            } catch (RuntimeException e) {
                LOG.errorf(e, "The check %s of %s/%s failed", nameOf(check), scene.namespace(), scene.name());
                report.missing(null, "the check %s failed: %s".formatted(nameOf(check), Reconciles.describe(e)));
            }
        }
    }

    private void found(Optional<Hop> hop, FindingType code, Collection<String> evidence, String remedy) {
        if (evidence.isEmpty()) {
            return;
        }

        if (silence.covers(code)) {
            silenced.add(code.name());
            return;
        }
        if (code.severity() == Severity.Error) {
            hop.ifPresent(broken -> blocked.put(broken, broken));
        } else if (code.unconfirmed()) {
            doubts.add("%s was seen, and may be intended or may pass by itself".formatted(code.name()));
        }
        findings.add(new DiagnosisStatus.Found(
                code.name(),
                code.severity(),
                hop.orElse(null),
                code.meaning(),
                evidence.stream()
                                .limit(EVIDENCE_SHOWN)
                                .map(text -> text.replaceFirst("\\.$", ""))
                                .collect(Collectors.joining("; "))
                        + (evidence.size() > EVIDENCE_SHOWN
                                ? "; and %d more".formatted(evidence.size() - EVIDENCE_SHOWN)
                                : ""),
                remedy));
    }

    private DiagnosisStatus status(ServiceDiagnosis diagnosis) {
        Optional<DiagnosisStatus.Found> broken = findings.stream()
                .filter(found -> found.severity() == Severity.Error)
                .findFirst();
        String service = scene.namespace() + "/" + scene.name();
        String summary = broken.map(found -> "%s is broken at the hop %s. %s Seen: %s. %s"
                        .formatted(service, found.hop(), found.message(), found.evidence(), found.remedy()))
                .orElse(
                        doubts.isEmpty()
                                ? "No broken hop was found for %s%s. Other findings: %d. Not checked: %d."
                                        .formatted(
                                                service,
                                                apiOnly ? " in the API; no node was asked" : "",
                                                findings.size(),
                                                skipped.size())
                                : "It is not known whether %s works: %s."
                                        .formatted(
                                                service,
                                                doubts.stream()
                                                        .limit(EVIDENCE_SHOWN)
                                                        .collect(Collectors.joining("; "))));
        Reason reason =
                broken.isPresent() ? Reason.HopBroken : doubts.isEmpty() ? Reason.NothingBroken : Reason.NotChecked;
        return new DiagnosisStatus(
                diagnosis.getMetadata().getGeneration(),
                summary,
                conditions(diagnosis, reason, summary, scene.now()),
                broken.map(DiagnosisStatus.Found::hop).orElse(null),
                findings,
                skipped,
                List.copyOf(silenced),
                diagnosis.getStatus().nodes(),
                paths());
    }

    private static List<Condition> conditions(ServiceDiagnosis diagnosis, Reason reason, String summary, Instant now) {
        Condition.Status ready = reason == Reason.NotChecked
                ? Condition.Status.Unknown
                : Condition.Status.of(reason == Reason.NothingBroken);
        return Stream.of(
                        new ConditionUpdate(ConditionType.Complete, Condition.Status.True, reason, summary),
                        new ConditionUpdate(ConditionType.Ready, ready, reason, summary),
                        new ConditionUpdate(
                                ConditionType.Stalled,
                                Condition.Status.of(ready != Condition.Status.True),
                                reason,
                                summary))
                .map(claim -> claim.after(List.of(), diagnosis.getMetadata().getGeneration(), now))
                .toList();
    }

    /** Of each mode, a node whose rules differ if there is one. */
    private List<PacketPath> paths() {
        return scene.answers().values().stream()
                .flatMap(answers -> Stream.ofNullable(answers.proxy()))
                .filter(proxy -> proxy.info() != null)
                .collect(Collectors.toMap(
                        proxy -> requireNonNull(proxy.info()).mode(),
                        proxy -> proxy,
                        (first, second) -> first.differences().isEmpty()
                                        && !second.differences().isEmpty()
                                ? second
                                : first,
                        TreeMap::new))
                .values()
                .stream()
                .flatMap(proxy -> proxy.paths().stream())
                .toList();
    }
}
