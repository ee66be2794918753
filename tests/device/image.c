/* Damaged code objects are caught before the vendor's loader reads them. */
#include "tests/support.h"

#include "backend/gpu/image.h"
#include <elf.h>

/* The whole image passes, and no part of it does. The copies let a sanitizer see a read too far. */
static void check_every_length(const void *image, size_t bytes, const char *target)
{
    for (size_t length = 0; length <= bytes; length++) {
        void *part = malloc(length + !length);

        assert_non_null(part);
        memcpy(part, image, length);
        const char *fault = dvt_gpu_image_fault(part, length, target);

        free(part);
        if ((fault == NULL) != (length == bytes))
            fail_msg("%zu of %zu bytes: %s", length, bytes, fault ? fault : "no fault");
    }
}

static void checks_an_elf_file(void **state)
{
    struct {
        Elf64_Ehdr header;
        Elf64_Shdr section;
        char code[16];
    } file = {.header = {.e_machine = EM_CUDA,
                         .e_shoff = sizeof(Elf64_Ehdr),
                         .e_shnum = 1,
                         .e_shentsize = sizeof(Elf64_Shdr)},
              .section = {.sh_type = SHT_PROGBITS, .sh_offset = 128, .sh_size = 16}};

    (void)state;
    memcpy(file.header.e_ident, ELFMAG, SELFMAG);
    check_every_length(&file, sizeof file, "sm_90");
    file.section.sh_offset = UINT64_MAX - 8;
    assert_non_null(dvt_gpu_image_fault(&file, sizeof file, "sm_90"));
    file.header.e_machine = EM_X86_64;
    assert_string_equal(dvt_gpu_image_fault(&file, sizeof file, "sm_90"),
                        "the image holds no code for a GPU");
}

static void checks_a_fat_binary(void **state)
{
    const uint32_t words[8] = {0xba55ed50, 0x100001, 16};

    (void)state;
    check_every_length(words, sizeof words, "sm_90");
}

static void checks_a_bundle_and_its_architectures(void **state)
{
    static const char name[] = "hipv4-amdgcn-amd-amdhsa--gfx90a:xnack-";
    const uint64_t fields[] = {1, 112, 16, sizeof name - 1};
    char bundle[128] = "__CLANG_OFFLOAD_BUNDLE__";

    (void)state;
    memcpy(bundle + 24, fields, sizeof fields);
    memcpy(bundle + 24 + sizeof fields, name, sizeof name);
    check_every_length(bundle, sizeof bundle, "gfx90a:sramecc+:xnack-");
    assert_non_null(dvt_gpu_image_fault(bundle, sizeof bundle, "gfx908"));
    assert_non_null(dvt_gpu_image_fault(bundle, sizeof bundle, "gfx90"));
    assert_non_null(dvt_gpu_image_fault(bundle, sizeof bundle, "sm_90"));
}

static void takes_text_only_as_ptx(void **state)
{
    static const char text[] = ".version 8.0\n.target sm_80\n";
    static const char noise[32] = {1, 2, 3};

    (void)state;
    assert_null(dvt_gpu_image_fault(text, sizeof text, "sm_90"));
    assert_null(dvt_gpu_image_fault(text, sizeof text - 1, "sm_90"));
    assert_non_null(dvt_gpu_image_fault(text, sizeof text, "gfx90a"));
    assert_non_null(dvt_gpu_image_fault(noise, sizeof noise, "sm_90"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(checks_an_elf_file),
        cmocka_unit_test(checks_a_fat_binary),
        cmocka_unit_test(checks_a_bundle_and_its_architectures),
        cmocka_unit_test(takes_text_only_as_ptx),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
