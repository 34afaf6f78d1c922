package dev.flushpoint.operator.diagnosis;

import static java.util.Objects.requireNonNull;

import dev.flushpoint.api.Condition;
import dev.flushpoint.api.ConditionType;
import dev.flushpoint.api.Names;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.diagnosis.DiagnosisStatus;
import dev.flushpoint.api.diagnosis.Hop;
import dev.flushpoint.api.diagnosis.PacketPath;
import dev.flushpoint.api.diagnosis.ServiceDiagnosis;
import dev.flushpoint.api.diagnosis.Severity;
import dev.flushpoint.operator.diagnosis.check.Check;
import dev.flushpoint.operator.diagnosis.check.Code;
import dev.flushpoint.operator.diagnosis.check.ConnectivityCheck;
import dev.flushpoint.operator.diagnosis.check.ConntrackCheck;
import dev.flushpoint.operator.diagnosis.check.DnsCheck;
import dev.flushpoint.operator.diagnosis.check.EndpointsCheck;
import dev.flushpoint.operator.diagnosis.check.IngressCheck;
import dev.flushpoint.operator.diagnosis.check.KubeProxyCheck;
import dev.flushpoint.operator.diagnosis.check.NetworkPolicyCheck;
import dev.flushpoint.operator.diagnosis.check.ReadinessCheck;
import dev.flushpoint.operator.diagnosis.check.RulesCheck;
import dev.flushpoint.operator.diagnosis.check.Scene;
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
import io.fabric8.kubernetes.api.model.HasMetadata;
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
import org.jspecify.annotations.Nullable;

/** Runs the checks in order, and builds the status. It is a pure function of its arguments. */
final class Walk {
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

    private static final int EVIDENCE_SHOWN = 4;

    private final Scene scene;
    private final Set<String> silence;
    private final List<DiagnosisStatus.Found> findings = new ArrayList<>();
    private final List<DiagnosisStatus.Skipped> skipped = new ArrayList<>();
    private final Set<String> silenced = new LinkedHashSet<>();

    /** For each hop that is broken or was not walked, the broken hop that is to blame. */
    private final Map<Hop, Hop> blocked = new EnumMap<>(Hop.class);

    private Walk(Scene scene, Set<String> silence) {
        this.scene = scene;
        this.silence = silence;
    }

    /** @param unheard by node, why it gave no answers */
    static DiagnosisStatus of(ServiceDiagnosis diagnosis, Scene scene, Map<String, String> unheard) {
        Walk walk = new Walk(
                scene,
                Stream.concat(Stream.<HasMetadata>of(diagnosis), Stream.ofNullable(scene.found()))
                        .flatMap(object -> Stream.of(object.getMetadata()
                                .getAnnotations()
                                .getOrDefault(Names.SILENCE, "")
                                .split("[,\\s]+")))
                        .collect(Collectors.toSet()));
        unheard.forEach((node, why) -> walk.skipped.add(new DiagnosisStatus.Skipped("Node", node, why)));
        CHECKS.forEach(walk::run);
        return walk.status(diagnosis);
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
            public void add(Code code, Collection<String> evidence, String remedy) {
                found(check, code, evidence, remedy);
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
            report.skip(null, "no node answered");
        } else {
            try {
                check.run(scene, report);
            } catch (RuntimeException e) {
                report.skip(null, "the check itself failed: " + e);
            }
        }
    }

    private void found(Check check, Code code, Collection<String> evidence, String remedy) {
        if (evidence.isEmpty()) {
            return;
        }

        if (silence.contains(code.name())) {
            silenced.add(code.name());
            return;
        }
        if (code.severity() == Severity.Error) {
            check.hop().ifPresent(hop -> blocked.put(hop, hop));
        }
        findings.add(new DiagnosisStatus.Found(
                code.name(),
                code.severity(),
                check.hop().orElse(null),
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
                .orElse("No broken hop was found for %s. Other findings: %d. Not checked: %d."
                        .formatted(service, findings.size(), skipped.size()));
        Reason reason = broken.isPresent() ? Reason.HopBroken : Reason.NothingBroken;
        long generation = diagnosis.getMetadata().getGeneration();
        List<Condition> conditions = Stream.of(
                        new Condition.Claim(ConditionType.Complete, Condition.Status.True, reason, summary),
                        new Condition.Claim(
                                ConditionType.Ready, Condition.Status.of(broken.isEmpty()), reason, summary),
                        new Condition.Claim(
                                ConditionType.Stalled, Condition.Status.of(broken.isPresent()), reason, summary))
                .map(claim -> claim.after(List.of(), generation, scene.now()))
                .toList();
        return new DiagnosisStatus(
                generation,
                summary,
                conditions,
                broken.map(DiagnosisStatus.Found::hop).orElse(null),
                findings,
                skipped,
                List.copyOf(silenced),
                diagnosis.getStatus().nodes(),
                paths());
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
