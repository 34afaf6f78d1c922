package dev.flushpoint.agent.watch.drift;

import com.google.common.collect.Iterables;
import dev.flushpoint.api.Text;
import dev.flushpoint.api.node.Incident;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Stream;
import org.jboss.logging.Logger;

/** Keeps the whole difference from the API of the latest incidents on the host, for a bundle. */
public record IncidentFiles(Path stateDir) {
    private static final Logger LOG = Logger.getLogger(IncidentFiles.class);

    /** The folder is in memory and also holds the journal, so the files take about 5 MB at most. */
    private static final int KEPT = 5;

    private static final int MOST_LINES = 10_000;

    private Path folder() {
        return stateDir.resolve("incidents");
    }

    /** Writes the newest incident's file, unless an experiment caused it, and deletes the oldest files. */
    void keep(Incident incident, List<String> differences) {
        if (incident.experiment() != null) {
            return;
        }
        try {
            Files.createDirectories(folder());
            Files.write(
                    folder().resolve(incident.startedAt().replace(":", "") + ".txt"),
                    Text.first(MOST_LINES, differences));
            for (Path old : Iterables.skip(all(), KEPT)) {
                Files.delete(old);
            }
        } catch (IOException e) {
            LOG.warnf("Could not keep the incident's differences: %s", e.toString());
        }
    }

    /** Newest first. Each is named after its incident's start. */
    public List<Path> all() throws IOException {
        if (!Files.isDirectory(folder())) {
            return List.of();
        }
        try (Stream<Path> files = Files.list(folder())) {
            return files.sorted(Comparator.reverseOrder()).toList();
        }
    }
}
