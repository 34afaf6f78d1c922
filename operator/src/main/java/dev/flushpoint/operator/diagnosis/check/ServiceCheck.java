package dev.flushpoint.operator.diagnosis.check;

import dev.flushpoint.api.diagnosis.Hop;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;

/** The Service exists. */
public final class ServiceCheck implements Check {
    private static final FindingType MISSING =
            FindingType.error("ServiceNotFound", "There is no Service of that name in the namespace.");

    @Override
    public Optional<Hop> hop() {
        return Optional.of(Hop.Service);
    }

    @Override
    public List<FindingType> codes() {
        return List.of(MISSING);
    }

    @Override
    public void run(DiagnosisInput scene, Report report) {
        if (scene.found() == null) {
            List<String> near = scene.serviceNames().stream()
                    .filter(name -> EditDistance.alike(scene.name(), name))
                    .sorted(Comparator.comparingInt(name -> EditDistance.distance(scene.name(), name)))
                    .limit(3)
                    .toList();
            report.add(
                    MISSING,
                    "%s has %d Services, and none is named '%s'"
                            .formatted(scene.namespace(), scene.serviceNames().size(), scene.name()),
                    near.isEmpty()
                            ? "Choose one from 'kubectl get services -n %s'.".formatted(scene.namespace())
                            : "Did you mean %s?".formatted(String.join(" or ", near)));
        }
    }
}
