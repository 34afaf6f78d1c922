package dev.flushpoint.agent.run;

import com.fasterxml.jackson.databind.ObjectMapper;
import dev.flushpoint.agent.LongJson;
import dev.flushpoint.agent.Refusal;
import dev.flushpoint.agent.fault.Undo;
import dev.flushpoint.agent.linux.SystemException;
import dev.flushpoint.api.Reason;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.Optional;

/** The record of the fault that is in place. It is written before an injection and removed once the node is verified. */
final class Journal {
    static final int FORMAT = 1;

    private static final ObjectMapper JSON = LongJson.mapper();

    private final Path file;

    /**
     * @param run the NodeRun's name
     * @param deadlineNanos when the fault must end, on the kernel's monotonic clock, which every process shares
     */
    record Entry(int format, String run, String uid, long deadlineNanos, Undo undo) {}

    Journal(Path folder) {
        file = folder.resolve("journal.json");
    }

    /** Either the whole entry is there afterwards, or none. */
    void write(Entry entry) {
        Path draft = file.resolveSibling("journal.json.new");
        try {
            JSON.writeValue(draft.toFile(), entry);
            Files.move(draft, file, StandardCopyOption.ATOMIC_MOVE);
        } catch (IOException e) {
            draft.toFile().delete();
            throw new Refusal(
                    Reason.JournalUnwritable,
                    "The undo journal could not be written to %s (%s), so nothing was injected. Free some space there."
                            .formatted(file, e.getMessage()));
        }
    }

    /** @throws IOException if there is a journal and it cannot be read */
    Optional<Entry> read() throws IOException {
        if (Files.notExists(file)) {
            return Optional.empty();
        }
        Entry entry = JSON.readValue(file.toFile(), Entry.class);
        if (entry == null || entry.format() != FORMAT) {
            throw new IOException("it is not in format " + FORMAT);
        }
        return Optional.of(entry);
    }

    void clear() {
        try {
            Files.deleteIfExists(file);
        } catch (IOException e) {
            throw new SystemException("remove " + file, e);
        }
    }
}
