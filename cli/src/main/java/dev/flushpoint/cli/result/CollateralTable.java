package dev.flushpoint.cli.result;

import static java.util.Objects.requireNonNullElse;

import dev.flushpoint.api.Collateral;
import dev.flushpoint.api.ExperimentStatus;
import java.util.ArrayList;
import java.util.List;

/** The containers that were restarted and the pods that turned unready, for the terminal and the reports. */
public final class CollateralTable {
    private CollateralTable() {}

    /** It has no rows if nothing was hit. */
    public static Table of(ExperimentStatus<?> status) {
        Collateral collateral = requireNonNullElse(status.collateral(), Collateral.NONE);
        List<List<String>> rows = new ArrayList<>();
        add(rows, "Restarted", collateral.restarted(), collateral.moreRestarted());
        add(rows, "Turned unready", collateral.unready(), collateral.moreUnready());
        return new Table("Collateral", List.of("During the fault", "Pod or agent", "Node"), rows);
    }

    private static void add(List<List<String>> rows, String what, List<Collateral.Affected> listed, int more) {
        listed.forEach(each -> rows.add(List.of(what, each.describe(), each.node())));
        if (more > 0) {
            rows.add(List.of(what, "%d more, not listed".formatted(more), "-"));
        }
    }
}
