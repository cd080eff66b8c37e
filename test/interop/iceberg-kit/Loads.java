import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.iceberg.TableMetadataParser;

/** Prints, for each line of the file in the property "file", whether Iceberg's parser loads it as table metadata. */
public class Loads {
  public static void main(String[] args) throws Exception {
    for (String line : Files.readAllLines(Path.of(System.getProperty("file")))) {
      try {
        TableMetadataParser.fromJson(line);
        System.out.println("loads");
      } catch (RuntimeException error) {
        System.out.println("refused");
      }
    }
  }
}
