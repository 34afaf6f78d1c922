package dev.flushpoint.operator.diagnosis;

import dev.flushpoint.api.Names;
import dev.flushpoint.operator.diagnosis.check.Code;
import dev.flushpoint.operator.diagnosis.check.Near;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The finding codes that the annotation on a diagnosis or its Service leaves out. Letter case does not matter. */
record Silence(Set<String> words) {
    static final Code UNKNOWN = Code.warning(
            "UnknownSilenceCode", "The annotation " + Names.SILENCE + " names a finding that does not exist.");

    static Silence of(Stream<? extends HasMetadata> objects) {
        return new Silence(objects.flatMap(object -> Stream.of(object.getMetadata()
                        .getAnnotations()
                        .getOrDefault(Names.SILENCE, "")
                        .split("[,\\s]+")))
                .filter(word -> !word.isEmpty())
                .collect(Collectors.toCollection(() -> new TreeSet<>(String.CASE_INSENSITIVE_ORDER))));
    }

    boolean covers(Code code) {
        return words.contains(code.name());
    }

    /** For each word that is no code, the evidence with the nearest one. */
    List<String> unknown(List<String> codes) {
        return words.stream()
                .filter(word -> codes.stream().noneMatch(word::equalsIgnoreCase))
                .map(word -> "%.60s".formatted(word))
                .map(word -> "'%s', which is nearest to %s"
                        .formatted(
                                word,
                                Collections.min(codes, Comparator.comparingInt(code -> Near.distance(word, code)))))
                .toList();
    }
}
