/* The one table of commands. */
#include "vault/command.h"

extern const struct command __attribute__((weak)) command_exec, command_ps, command_spend,
	command_budget, command_extend, command_approve, command_deny, command_mcp, command_doctor,
	command_completion;
extern const struct command __attribute__((weak)) command_set, command_import, command_list,
	command_share, command_reveal, command_rotate, command_remove;
extern const struct command __attribute__((weak)) command_agent_add, command_agent_set,
	command_agent_show, command_agent_list, command_agent_resume, command_agent_remove,
	command_revoke;
extern const struct command __attribute__((weak)) command_audit_log, command_audit_trace,
	command_audit_verify, command_audit_head, command_audit_export, command_audit_prune,
	command_price_list, command_price_set, command_price_import;
extern const struct command __attribute__((weak)) command_init, command_unlock, command_lock,
	command_slot_list, command_slot_add, command_slot_remove, command_rekey, command_backup,
	command_restore;

static const struct command *table[5][16];

__attribute__((constructor)) static void keep_built_commands(void)
{
	const struct command *all[5][16] = {
		{&command_exec, &command_ps, &command_spend, &command_budget, &command_extend,
		 &command_approve, &command_deny, &command_mcp, &command_doctor},
		{&command_set, &command_import, &command_list, &command_share, &command_reveal,
		 &command_rotate, &command_remove},
		{&command_agent_add, &command_agent_set, &command_agent_show, &command_agent_list,
		 &command_agent_resume, &command_agent_remove, &command_revoke},
		{&command_audit_log, &command_audit_trace, &command_audit_verify,
		 &command_audit_head, &command_audit_export, &command_audit_prune,
		 &command_price_list, &command_price_set, &command_price_import},
		{&command_init, &command_unlock, &command_lock, &command_slot_list,
		 &command_slot_add, &command_slot_remove, &command_rekey, &command_backup,
		 &command_restore, &command_completion},
	};
	for (int s = 0; s < 5; s++)
		for (int i = 0, n = 0; i < 16; i++)
			if (all[s][i])
				table[s][n++] = all[s][i];
}

const struct command_section command_table[] = {
	{"Run", table[0]},     {"Secrets", table[1]}, {"Agents", table[2]},
	{"Records", table[3]}, {"Store", table[4]},   {0},
};
