package dev.flushpoint.agent.experiment.fault;

import dev.flushpoint.api.run.NodeRunSpec;
import java.util.List;
import java.util.Optional;
import java.util.ServiceLoader;

/** The kinds that are on the class path. */
public final class FaultKinds {
    public static final List<FaultKind> ALL =
            ServiceLoader.load(FaultKind.class, FaultKind.class.getClassLoader()).stream()
                    .map(ServiceLoader.Provider::get)
                    .toList();

    private FaultKinds() {}

    /** Empty for a kind that a later release has added. */
    public static Optional<FaultKind> of(NodeRunSpec spec) {
        return spec.task()
                .flatMap(task -> ALL.stream()
                        .filter(kind -> kind.specType().isInstance(task))
                        .findFirst());
    }
}
