package dev.flushpoint.agent.journal;

import dev.flushpoint.agent.fault.FaultKinds;
import dev.flushpoint.agent.fault.Restorer;
import dev.flushpoint.agent.fault.UndoRecord;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.Collectors;

/** Ends a fault whose journal is unreadable or gone, by undoing what any kind could have done. */
record FallbackRestorer(List<Restorer> kinds) implements Restorer {
    static FallbackRestorer of(Function<UndoRecord, Restorer> restorers) {
        return new FallbackRestorer(FaultKinds.ALL.stream()
                .flatMap(kind -> kind.undoWithoutJournal().stream())
                .map(restorers)
                .toList());
    }

    @Override
    public void restore() {
        kinds.forEach(Restorer::restore);
    }

    @Override
    public String verify(Consumer<String> progress) {
        return kinds.stream()
                .map(kind -> kind.verify(progress))
                .filter(seen -> !seen.isEmpty())
                .collect(Collectors.joining(" "));
    }

    @Override
    public void close() {
        kinds.forEach(Restorer::close);
    }
}
