package dev.flushpoint.diagnosis.risk;

import dev.flushpoint.api.Pods;
import dev.flushpoint.diagnosis.check.Check;
import dev.flushpoint.diagnosis.check.DiagnosisInput;
import dev.flushpoint.diagnosis.check.FindingType;
import io.fabric8.kubernetes.api.model.LifecycleHandler;
import io.fabric8.kubernetes.api.model.SleepAction;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Finds pods that can exit while nodes still send to them, and so lose requests at every rollout. */
public final class ShutdownRisk extends Check {
    private static final FindingType NO_PRESTOP = FindingType.warning(
            "NoPreStop", "The pods have no preStop hook, so they can end while nodes still send to them.");
    private static final FindingType SHORT_GRACE = FindingType.warning(
            "GracePeriodTooShort", "The preStop sleep leaves the application no time to shut down.");
    private static final Pattern SLEEP = Pattern.compile("\\bsleep (\\d{1,6})\\b");

    public ShutdownRisk() {
        super(Source.Api, NO_PRESTOP, SHORT_GRACE);
    }

    @Override
    public void run(DiagnosisInput input, Report report) {
        report.add(
                NO_PRESTOP,
                input.templates().stream()
                        .filter(pod ->
                                Pods.preStopHooks(pod.getSpec()).findAny().isEmpty())
                        .map(pod -> "no container of %s has one".formatted(DiagnosisInput.nameOf(pod)))
                        .toList(),
                "Add a preStop sleep, unless the application keeps serving for some seconds after SIGTERM. A RolloutExperiment measures how long it must be.");
        report.add(
                SHORT_GRACE,
                input.templates().stream()
                        .flatMap(pod -> Pods.preStopHooks(pod.getSpec())
                                .flatMap(ShutdownRisk::seconds)
                                .filter(seconds -> seconds >= pod.getSpec().getTerminationGracePeriodSeconds() - 1)
                                .map(seconds -> "%s sleeps %ds of its %ds"
                                        .formatted(
                                                DiagnosisInput.nameOf(pod),
                                                seconds,
                                                pod.getSpec().getTerminationGracePeriodSeconds())))
                        .toList(),
                "Raise terminationGracePeriodSeconds to the sleep plus the application's own shutdown time.");
    }

    private static Stream<Long> seconds(LifecycleHandler hook) {
        if (hook.getExec() != null) {
            return SLEEP.matcher(String.join(" ", hook.getExec().getCommand()))
                    .results()
                    .map(match -> Long.valueOf(match.group(1)));
        }
        return Stream.ofNullable(hook.getSleep()).map(SleepAction::getSeconds);
    }
}
