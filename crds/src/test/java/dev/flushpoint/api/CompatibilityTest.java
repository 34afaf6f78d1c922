package dev.flushpoint.api;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.api.registry.Kinds;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/**
 * Whatever the CRDs in contract.txt accepted or promised must still hold. 'make docs' adds what is new, and drops
 * nothing.
 */
class CompatibilityTest {
    private static final Path CONTRACT = Path.of("contract.txt");

    /** By kind and path, its facts. */
    private static SortedMap<String, Set<String>> current() {
        SortedMap<String, Set<String>> facts = new TreeMap<>();
        for (Class<?> kind : Kinds.ALL) {
            new Schemas.Field("", Schemas.of(kind), false).descendants().forEach(field -> {
                Set<String> own =
                        facts.computeIfAbsent(kind.getSimpleName() + "." + field.path(), _ -> new TreeSet<>());
                own.add("type=" + field.type().replace(' ', '-'));
                field.values().forEach(value -> own.add("value=" + value));
                if (field.required()) {
                    own.add("needs=presence");
                }
                Stream.of("maxLength", "maxItems", "maxProperties", "maximum", "minLength", "minItems", "minimum")
                        .filter(field.schema()::has)
                        .forEach(bound ->
                                own.add(bound + "=" + field.schema().get(bound).asLong()));
                field.schema()
                        .path("x-kubernetes-validations")
                        .valueStream()
                        .map(rule -> rule.get("rule").asText())
                        .filter(rule -> !rule.contains("oldSelf"))
                        .forEach(rule -> own.add("needs=rule-%08x".formatted(rule.hashCode())));
            });
        }
        return facts;
    }

    static List<String> breaks(Map<String, Set<String>> old, Map<String, Set<String>> now) {
        List<String> breaks = new ArrayList<>();
        old.forEach((path, facts) -> facts.stream()
                .filter(fact -> fact.matches("(type|value)=.*")
                        && !now.getOrDefault(path, Set.of()).contains(fact))
                .forEach(fact -> breaks.add(path + " lost " + fact)));
        now.forEach((path, facts) -> facts.stream()
                .filter(fact -> old.containsKey(path)
                        ? tightens(fact, old.get(path))
                        : fact.equals("needs=presence") && old.containsKey(path.replaceFirst("(\\[])?\\.[^.]+$", "")))
                .forEach(fact -> breaks.add(path + " gained " + fact)));
        return breaks;
    }

    private static boolean tightens(String fact, Set<String> old) {
        String[] parts = fact.split("=");
        Stream<String> before = old.stream()
                .filter(each -> each.startsWith(parts[0] + "="))
                .map(each -> each.substring(parts[0].length() + 1));
        return switch (parts[0].substring(0, 3)) {
            case "max" -> before.noneMatch(bound -> Long.parseLong(bound) <= Long.parseLong(parts[1]));
            case "min" -> before.noneMatch(bound -> Long.parseLong(bound) >= Long.parseLong(parts[1]));
            case "val" -> before.findAny().isEmpty();
            default -> !old.contains(fact);
        };
    }

    private static Map<String, Set<String>> parse(Stream<String> lines) {
        return lines.map(line -> List.of(line.split(" ")))
                .collect(Collectors.toMap(List::getFirst, words -> Set.copyOf(words.subList(1, words.size()))));
    }

    @Test
    void theCrdsKeepTheirContract() throws IOException {
        SortedMap<String, Set<String>> now = current();
        assertThat(breaks(parse(Files.readAllLines(CONTRACT).stream()), now))
                .as("incompatible changes; if a CEL rule only got looser, edit crds/contract.txt")
                .isEmpty();
        List<String> lines = now.entrySet().stream()
                .map(field -> field.getKey() + " " + String.join(" ", field.getValue()))
                .toList();
        if (Schemas.WRITE) {
            Files.write(CONTRACT, lines);
        }
        assertThat(Files.readAllLines(CONTRACT).equals(lines))
                .as("the contract is current: run 'make docs'")
                .isTrue();
    }

    @ParameterizedTest
    @CsvSource({
        "K.spec.b type=string, true",
        "K.spec.a type=integer maxLength=9, true",
        "K.spec.a type=string maxLength=8, true",
        "K.spec.a type=string maxLength=9 needs=presence, true",
        "K.spec.a type=string maxLength=9 value=X, true",
        "K.spec.a type=string;K.spec.b type=string needs=presence, true",
        "K.spec.a type=string maxLength=10;K.spec.b type=string, false"
    })
    void tellsABreakFromAnAddition(String fields, boolean broken) {
        assertThat(!breaks(
                                parse(Stream.of("K.spec type=object", "K.spec.a type=string maxLength=9")),
                                parse(Stream.of(("K.spec type=object;" + fields).split(";"))))
                        .isEmpty())
                .isEqualTo(broken);
    }
}
