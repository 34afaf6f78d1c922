package dev.flushpoint.diagnosis.hop;

import dev.flushpoint.api.Text;
import dev.flushpoint.diagnosis.check.Check;
import dev.flushpoint.diagnosis.check.FindingType;
import dev.flushpoint.diagnosis.input.DiagnosisInput;
import dev.flushpoint.diagnosis.request.EditDistance;
import io.fabric8.kubernetes.api.model.Pod;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Checks that the selector matches at least one pod. */
public final class SelectorCheck extends Check {
    private final FindingType selectorMatchesNoPod =
            error("SelectorMatchesNoPod", "The Service's selector matches no pod.");

    @Override
    public boolean applies(DiagnosisInput input) {
        return input.found() == null || input.selects();
    }

    @Override
    public void run(DiagnosisInput input, Report report) {
        if (!input.selected().isEmpty()) {
            report.checked("it matches " + Text.count(input.selected().size(), "pod"));
            return;
        }
        Map<String, String> selector = input.spec().getSelector();
        Optional<Pod> nearest = input.pods().stream()
                .filter(pod -> !pod.getMetadata().getLabels().isEmpty())
                .min(Comparator.comparingInt(pod -> selector.entrySet().stream()
                        .mapToInt(wanted -> EditDistance.distance(wanted.toString(), closest(wanted, pod)))
                        .sum()));
        List<String> misses = nearest.stream()
                .flatMap(pod -> selector.entrySet().stream()
                        .filter(wanted -> !wanted.toString().equals(closest(wanted, pod)))
                        .map(wanted -> "the selector has %s, and the nearest pod, %s, has %s"
                                .formatted(wanted, DiagnosisInput.nameOf(pod), closest(wanted, pod))))
                .toList();
        report.add(
                selectorMatchesNoPod,
                misses.isEmpty()
                        ? List.of("the selector is %s, and no pod in the namespace has labels".formatted(selector))
                        : misses,
                "Correct the selector or the pods' labels. If both are right, find out why the workload has no pods.");
    }

    /** The pod's label that is most like the wanted one, as {@code key=value}. */
    private static String closest(Map.Entry<String, String> wanted, Pod pod) {
        return pod.getMetadata().getLabels().entrySet().stream()
                .map(Object::toString)
                .min(EditDistance.from(wanted.toString()))
                .orElseThrow();
    }
}
