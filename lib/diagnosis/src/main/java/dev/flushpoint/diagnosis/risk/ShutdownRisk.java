package dev.flushpoint.diagnosis.risk;

import dev.flushpoint.api.Pods;
import dev.flushpoint.diagnosis.check.Check;
import dev.flushpoint.diagnosis.check.FindingType;
import dev.flushpoint.diagnosis.input.DiagnosisInput;
import io.fabric8.kubernetes.api.model.LifecycleHandler;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.SleepAction;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Finds pods that can exit while nodes still send to them, and so lose requests at every rollout. */
public final class ShutdownRisk extends Check {
    private final FindingType noPreStop =
            warning("NoPreStop", "The pods have no preStop hook, so they can end while nodes still send to them.");
    private final FindingType gracePeriodTooShort =
            warning("GracePeriodTooShort", "The preStop sleep leaves the application no time to shut down.");
    private static final Pattern SLEEP = Pattern.compile("\\bsleep (\\d{1,6})\\b");

    @Override
    public void run(DiagnosisInput input, Report report) {
        List<String> noHook = new ArrayList<>();
        List<String> tooShort = new ArrayList<>();
        for (Pod pod : input.templates()) {
            String name = DiagnosisInput.nameOf(pod);
            Long grace = pod.getSpec().getTerminationGracePeriodSeconds();
            if (Pods.preStopHooks(pod.getSpec()).findAny().isEmpty()) {
                noHook.add("no container of %s has one".formatted(name));
            }
            Pods.preStopHooks(pod.getSpec())
                    .flatMap(ShutdownRisk::seconds)
                    .filter(seconds -> seconds >= grace - 1)
                    .forEach(seconds -> tooShort.add("%s sleeps %ds of its %ds".formatted(name, seconds, grace)));
        }
        report.add(
                noPreStop,
                noHook,
                "Add a preStop sleep, unless the application keeps serving for some seconds after SIGTERM. A RolloutExperiment measures how long it must be.");
        report.add(
                gracePeriodTooShort,
                tooShort,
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
