package dev.flushpoint.agent.experiment.journal;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.ObjectMapper;
import dev.flushpoint.agent.Refusal;
import dev.flushpoint.agent.experiment.fault.FaultKinds;
import dev.flushpoint.agent.experiment.fault.UndoRecord;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.Text;
import dev.flushpoint.dataplane.linux.SystemException;
import dev.flushpoint.dataplane.rules.JournalJson;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.BasicFileAttributes;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The record of the fault in place. It is written before an injection and removed once the node is verified. */
public final class Journal {
    public static final int FORMAT = 1;

    private static final Pattern HEAD = Pattern.compile("\"uid\":\"([^\"]*)\",\"deadlineNanos\":(-?\\d{1,19}),");
    private static final int HEAD_BYTES = 1_024;
    private static final int SWITCH_LOG_BYTES = 16_384;

    private final Path file;
    private final Path switchNote;
    private final Path switchLog;

    /**
     * @param run the NodeRun's name
     * @param deadlineNanos when the fault must end, on the kernel's monotonic clock, which every process shares
     */
    public record Entry(int format, String run, String uid, long deadlineNanos, UndoRecord undo) {}

    /** A journal that has been read and not parsed. Loading the parser takes processor time that the probes need. */
    record Unparsed(String uid, long deadlineNanos, String text) {
        Entry parse() throws IOException {
            return Journal.parse(text.getBytes(UTF_8));
        }
    }

    private static final class Json {
        static final ObjectMapper MAPPER = JournalJson.mapper();

        static {
            FaultKinds.ALL.forEach(kind -> kind.undoType().ifPresent(MAPPER::registerSubtypes));
        }
    }

    public Journal(Path folder) {
        file = folder.resolve("journal.json");
        switchNote = folder.resolve("switch-fired");
        switchLog = folder.resolve("switch.log");
    }

    /** Writes the entry atomically. */
    public void write(Entry entry) {
        Path draft = file.resolveSibling("journal.json.new");
        try {
            Json.MAPPER.writeValue(draft.toFile(), entry);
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
        return Files.notExists(file) ? Optional.empty() : Optional.of(parse(Files.readAllBytes(file)));
    }

    /** @throws IOException if there is a journal and its start cannot be read */
    Optional<Unparsed> peek() throws IOException {
        if (Files.notExists(file)) {
            return Optional.empty();
        }
        byte[] bytes = Files.readAllBytes(file);
        Matcher head = HEAD.matcher(new String(bytes, 0, Math.min(bytes.length, HEAD_BYTES), UTF_8));
        if (!head.find()) {
            throw new IOException("it has no deadline");
        }
        return Optional.of(new Unparsed(head.group(1), Long.parseLong(head.group(2)), new String(bytes, UTF_8)));
    }

    private static Entry parse(byte[] bytes) throws IOException {
        Entry entry = Json.MAPPER.readValue(bytes, Entry.class);
        if (entry == null || entry.format() != FORMAT) {
            throw new IOException("it is not in format " + FORMAT);
        }
        return entry;
    }

    /** Differs whenever the journal does. Empty if there is none. */
    Optional<String> version() {
        try {
            BasicFileAttributes attributes = Files.readAttributes(file, BasicFileAttributes.class);
            return Optional.of(attributes.fileKey() + " " + attributes.lastModifiedTime());
        } catch (IOException absent) {
            return Optional.empty();
        }
    }

    /** Appends to the dead man's switch's log. That process outlives the container, so it has no other output. */
    void logForSwitch(String line) {
        try {
            if (Files.notExists(switchLog) || Files.size(switchLog) < SWITCH_LOG_BYTES) {
                Files.writeString(
                        switchLog,
                        Instant.now() + " " + Text.printable(line) + "\n",
                        StandardOpenOption.CREATE,
                        StandardOpenOption.APPEND);
            }
        } catch (IOException diskFull) {
            // Restoring does not depend on the log.
        }
    }

    List<String> switchLog() {
        try {
            return Files.readAllLines(switchLog);
        } catch (IOException absent) {
            return List.of();
        }
    }

    /** Records that the dead man's switch has replayed this run's journal. */
    void noteSwitch(String uid) {
        try {
            Files.writeString(switchNote, uid);
        } catch (IOException diskFull) {
            // Only a sentence of the report is lost.
        }
    }

    boolean switchFired(String uid) {
        try {
            return Files.readString(switchNote).equals(uid);
        } catch (IOException absent) {
            return false;
        }
    }

    void clear() {
        try {
            Files.deleteIfExists(file);
            Files.deleteIfExists(switchNote);
            Files.deleteIfExists(switchLog);
        } catch (IOException e) {
            throw new SystemException("remove " + file, e);
        }
    }
}
